// The page, as a user meets it. Expected values come from the collector's report of the same run.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { collisions, drawn, landmark, nodes, panel, place, seek, session, spread, step, stories, strokes, testPage, text } from "./testing.js";

testPage("it steps both ways", "chang-roberts -t ring:6", async (page) => {
  assert.equal(await nodes(page, "asleep").count(), 6);
  await page.click("#forward");
  await page.keyboard.press("ArrowRight");
  assert.equal(await step(page), 2);
  assert.equal(await strokes(page, "#network .mark"), 2);
  await page.click("#back");
  assert.equal(await nodes(page, "asleep").count(), 5);
  assert.match(await text(page, "#story"), /starts: stands for election with (\d)\. Sends token \1 to/);
  await page.locator("#scrub").fill("9");
  assert.match(await text(page, "#position"), /^step 9 of/);
});

testPage("it plays to the end, and pauses", "chang-roberts -t ring:4", async (page) => {
  // The page's time passes only when the test says so.
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(3_600_000);
  await page.selectOption("#speed", "4");
  await page.keyboard.press(" ");
  await page.clock.runFor(10_000);
  assert.equal(await page.getAttribute("#play", "aria-pressed"), "false");
  assert.equal(await nodes(page, "leader").count(), 1);
  assert.equal(await nodes(page, "decided").count(), 3);
  await page.click("#play");
  await page.clock.runFor(300);
  await page.click("#play");
  const paused = await step(page);
  await page.clock.runFor(10_000);
  assert.ok(paused > 0);
  assert.equal(await step(page), paused);
  assert.equal(await nodes(page, "decided").count(), 0);
});

for (const run of [
  "hirschberg-sinclair -t ring:12 --delay none",
  "franklin -t ring:2",
  "chang-roberts -t ring:1",
  "variable-speeds -t ring:3 --ids 90,95,100",
  "itai-rodeh -t ring:5",
  "hypercube -t hypercube:4",
  "echo-extinction -t torus:3 --links reorder --elect lowest",
  "ghs -t tree:9 --clock real",
  "ghs -t samples/europe.gml",
]) {
  testPage("it reaches the reported leader", run, async (page, report) => {
    await page.keyboard.press("End");
    assert.equal((await nodes(page, "leader").locator("title").textContent())?.split(" ")[0], String(report.leader));
    assert.equal(await nodes(page, "decided").count(), report.nodes - 1);
    assert.equal(await text(page, ".tally b"), report.messages.total.toLocaleString("en"));
    assert.equal(await strokes(page, "#network .mark"), 0);
    const tree = await page.getAttribute("#network .tree", "d");
    assert.equal(new Set(tree?.split("M").slice(1)).size, report.tree?.edges.length ?? 0);
  });
}

testPage("the tree grows before it is reported", "echo -t path:4 --ids ascending --initiators ids:1", async (page) => {
  await page.locator("#scrub").fill("3");
  assert.equal(await strokes(page, "#network .sapling"), 2);
  assert.equal(await strokes(page, "#network .tree"), 0);
});

testPage("a click gives a node's details", "chang-roberts -t ring:5 --ids ascending", async (page, report) => {
  await page.keyboard.press("End");
  await page.click('[data-node="2"]');
  await page.click("#details summary");
  const { sent, received } = report.messages.by_node[2];
  assert.match(await text(page, "#details"), new RegExp(`^Node 3.*${sent} sent, ${received} received.*id: 3`, "s"));
  await page.keyboard.press("Shift+ArrowLeft");
  assert.match(await text(page, "#story"), /^Node 3 /);
});

testPage("it shows crashes, losses and why the run failed", "lelann -t ring:6 --crash 3@4ms --loss 0.2", async (page, report) => {
  await page.keyboard.press("End");
  assert.equal(await nodes(page, "crashed").locator("text").textContent(), "3");
  assert.ok((await strokes(page, "#diagram .losses")) > 1);
  assert.match(await text(page, "#verdict"), new RegExp(report.verdict));
  assert.deepEqual(await page.locator("#reasons li").allTextContents(), report.violations);
});

testPage("philosophers eat in turn", "philosophers -t complete:3 --set meals=1", async (page) => {
  const eating = new Set();
  for (let left = Number(await page.getAttribute("#scrub", "max")); left > 0; left--) {
    await page.keyboard.press("ArrowRight");
    eating.add(String(await nodes(page, "eating").locator("text").allTextContents()));
  }
  assert.deepEqual([...eating].sort(), ["", "1", "2", "3"]);
});

const label = "</script><b id=bold>";
const file = join(session.folder, "labels.gml");
writeFileSync(file, `graph [ node [ id 0 label "${label}" ] ]`);
testPage("a label stays text", `ghs -t ${file}`, async (page) => {
  await page.keyboard.press("End");
  for (const selector of ["#story", "#details", "#reasons"]) assert.ok((await text(page, selector)).includes(label));
  assert.equal(await page.locator("#bold").count(), 0);
});

testPage("a run that is too large gets a summary", "echo -t ring:2000", async (page) => {
  assert.match(await text(page, "#omitted"), /too large/);
  assert.equal(await text(page, ".tally b"), "4,000");
  assert.equal(await page.isVisible("#transport"), false);
});

testPage("it fits the narrowest screen", "ghs -t grid:4x4", (page) => page.keyboard.press("End"), [{ viewport: { width: 340, height: 700 } }]);

testPage("steps are told in words, and candidates are marked", "chang-roberts -t ring:3 --ids 3,5,4", async (page) => {
  const told = await stories(page);
  assert.match(told, /Node 5 gets token 3 from 3: drops 3, which is below 5\./);
  assert.doesNotMatch(told, /Token\(/);
  await page.locator("#scrub").fill("3");
  assert.equal(await nodes(page, "candidate").count(), 3);
  assert.equal(await strokes(page, "#network .next"), 1);
});

testPage("ids are those that the user knows", "chang-roberts -t ring:3 --ids 9,5,4 --elect lowest", async (page) => {
  assert.match(await stories(page), /Node 5 gets token 9 from 9: drops 9, which is above 5\./);
});

testPage("fragments have colours and links have weights", "ghs -t grid:3x3", async (page) => {
  const colours = () => page.$$eval("#network .node[style*=group]", (all) => new Set(all.map((node) => node.getAttribute("style"))).size);
  assert.equal(await page.locator("#network .weight").count(), 12);
  await page.locator("#scrub").fill("35");
  assert.ok((await colours()) > 1);
  assert.ok((await page.locator("#network .sapling[style*=group]").count()) > 1);
  await page.keyboard.press("End");
  assert.equal(await colours(), 1);
});

testPage("each fork and each turn is at one holder", "philosophers -t ring:5 --set meals=1", async (page) => {
  await page.keyboard.press("End");
  assert.equal(await strokes(page, "#network .things"), 10);
});

testPage("one that eats has both its forks beside it", "philosophers -t ring:5 --set meals=1", async (page) => {
  await seek(page, /has all its forks/);
  const eater = await nodes(page, "eating").first().getAttribute("data-node");
  const [x, y] = ((await page.getAttribute(`[data-node="${eater}"]`, "transform"))?.match(/[\d.]+/g) ?? []).map(Number);
  const forks = [...((await page.getAttribute("#network .things", "d")) ?? "").matchAll(/M([\d.]+) ([\d.]+)m0 7/g)];
  assert.equal(forks.filter(([, u, v]) => Math.hypot(Number(u) - x, Number(v) - y) < 45).length, 2);
});

testPage("a bound reads as on the terminal", "chang-roberts -t ring:4", async (page) => {
  assert.match(await text(page, "#tallies"), /11 to 14.*exactly 4.*at most 8/s);
});

testPage("a stalled run opens at its crash", "lelann -t ring:6 --crash 3@4ms", async (page) => {
  assert.match(await text(page, "#faults"), /node 3 crashes/);
  assert.match(await text(page, "#story"), /^Here node 3 crashes\. .*never decided\. Node 3 crashes/);
  assert.equal(await strokes(page, "#network .culprits"), 1);
  const crash = await step(page);
  for (const control of [landmark(page, "cause"), page.locator("#to-cause")]) {
    await page.keyboard.press("Home");
    await control.click();
    assert.equal(await step(page), crash);
  }
  await landmark(page, "lost").click();
  assert.match(await text(page, "#story"), /Node 3 is down, and misses/);
});

testPage("a counterexample opens at its violation", "check philosophers -t path:2 --links reorder --unchecked", async (page, { counterexample }) => {
  assert.equal(await step(page), counterexample.steps.length);
  assert.match(await text(page, "#story"), /at the same time/);
  assert.equal(await strokes(page, "#network .culprits"), 2);
  await landmark(page, "overtake").click();
  assert.match(await text(page, "#story"), /overtaken an earlier one/);
});

// At one table a philosopher waits for a neighbour that is down, while at the other the meals go on.
const tables = join(session.folder, "tables.txt");
writeFileSync(tables, "1 2\n3 4\n");
const starving = `check philosophers --set meals=unlimited -t ${tables} --unchecked --ids ascending --initiators ids:1,3 --crash 2@0s`;
testPage("a cycle is marked where it starts", starving, async (page, { counterexample }) => {
  assert.equal(await step(page), counterexample.cycle_from);
  assert.match(await text(page, "#story"), /^Node 1 starves.*the steps repeat for ever/);
  assert.equal(await strokes(page, "#network .culprits"), 1);
  assert.equal(await strokes(page, "#diagram .cycle"), 1);
  await page.keyboard.press("Home");
  await landmark(page, "cycle").click();
  assert.equal(await step(page), counterexample.cycle_from);
});

testPage("a label that is the id is not written twice", starving, async (page) => {
  assert.equal(await page.locator("#network .name").count(), 0);
});

for (const run of [starving, "ghs -t samples/europe.gml", "raft-election --partition leader@500ms..1200ms --until 2s"]) {
  testPage("the first screen holds the network, the controls and the whole story", run, async (page) => {
    if ((await step(page)) === 0) await page.locator("#scrub").fill("100");
    const [stage, transport] = [await page.locator("#stage").boundingBox(), await page.locator("#transport").boundingBox()];
    assert.ok(stage && transport && stage.y + stage.height <= transport.y && transport.y + transport.height <= 720);
    assert.ok(await page.$eval("#story", (story) => story.scrollHeight <= story.clientHeight));
  });
}

testPage("each mark on the slider goes to its own step", "raft-election -t complete:3 --loss 0.05 --duplicate 0.05 --until 2s", async (page) => {
  for (const [kind, told] of /** @type {const} */ ([["lost", /\(lost\)/], ["duplicate", / again/]])) {
    await landmark(page, kind).click();
    assert.match((await landmark(page, kind).getAttribute("title")) ?? "", new RegExp(`^Step ${await step(page)}:`));
    assert.match(await text(page, "#story"), told);
  }
});

testPage("a lease is drawn from its winning to its end", "quorum-lease --pause leader@1s..3s --until 4s", async (page, report) => {
  /** Where the leases in sight begin and end, and their heights. */
  const bars = async () =>
    Array.from(((await page.getAttribute("#diagram .leases", "d")) ?? "").matchAll(/M(\S+) (\S+?)H([^M]+)/g), (bar) => bar.slice(1).map(Number));
  const now = () => page.$eval("#future", (line) => new DOMMatrix(line.style.transform).e);
  /** The node whose line is just above a height. @param {number} y */
  const holder = (y) => page.$$eval("#diagram .id", (ids, y) => ids.findLast((id) => Number(id.getAttribute("y")) < y)?.textContent, y);

  await seek(page, /has a majority/);
  const first = await nodes(page, "leader").locator("text").textContent();
  const [[begins, y, ends], ...others] = await bars();
  assert.deepEqual([await holder(y), others], [first, []]);
  assert.ok(begins <= (await now()) && (await now()) < ends);
  assert.ok((await page.getAttribute("#diagram .steps", "d"))?.includes(`M${begins.toFixed(1)} `), "it begins at a step");
  assert.equal(await page.textContent("#diagram .notes .lease"), "lease 1");
  assert.match(await text(page, "#details"), /lease\s+token 1,/);
  assert.match(await text(page, "#diagram-legend"), /lease/);

  // The paused node still believes that it leads, but its lease has run out.
  await seek(page, new RegExp(`^Node ${report.leader} .*has a majority`));
  assert.deepEqual([await nodes(page, "leader").count(), await nodes(page, "lapsed").count()], [1, 1]);
  const clock = await now();
  const valid = (await bars()).filter(([begins, , ends]) => begins <= clock && clock < ends);
  assert.deepEqual(await Promise.all(valid.map(([, y]) => holder(y))), [String(report.leader)]);
  assert.match(await text(page, "#details"), /lease\s+token 2,/);
  await nodes(page, "paused").click();
  assert.match(await text(page, "#details"), new RegExp(`^Node ${first} `));
  assert.equal((await panel(page)).lease, undefined);
});

testPage("a program's steps are told, with what its messages say", "--exec 'python3 samples/ring.py' -t ring:3 --ids 3,5,4", async (page, report) => {
  assert.equal(await text(page, "#algorithm"), "ring.py");
  await seek(page, /^Node 5 gets token 3 from 3: drops 3, which is below 5\./);
  assert.ok((await page.locator("#network .captions text").allTextContents()).includes("token 5"));
  assert.equal(await text(page, "#details pre"), "candidate: true");
  await page.keyboard.press("End");
  assert.equal(await nodes(page, "leader").locator("text").textContent(), "5");
  assert.equal(await text(page, ".tally b"), String(report.messages.total));
});

testPage("a program's terms, timers and crash are shown", "--exec 'python3 samples/raft.py' --crash leader@500ms --until 1500ms", async (page, report) => {
  assert.match(await stories(page), /has its election timer run out.*Sends request-vote from=\d term=1 to/);
  await landmark(page, "crash").click();
  assert.deepEqual([await nodes(page, "crashed").count(), await nodes(page, "leader").count()], [1, 0]);
  assert.ok((await strokes(page, "#diagram .timers")) > 0);
  await page.keyboard.press("End");
  assert.equal(await nodes(page, "leader").locator("text").textContent(), String(report.leader));
  assert.deepEqual(await page.locator("#network .note").allTextContents(), Array(4).fill(`term ${report.terms}`));
  assert.deepEqual(await collisions(page), []);
});

// Every node takes itself for the leader.
const vain = join(session.folder, "vain.py");
writeFileSync(vain, `import json, sys
for call in map(json.loads, sys.stdin):
    spec = {"name": "vain", "knows": ["id"], "promises": ["leader"]}
    print(json.dumps(spec if call["call"] == "spec" else {"effects": [{"decide": call["node"]["id"]}]}), flush=True)
`);
testPage("a faulty program opens at its violation", `--exec 'python3 ${vain}' -t ring:4`, async (page) => {
  assert.match(await text(page, "#verdict"), /violated/);
  assert.equal(await step(page), 2);
  assert.equal(await nodes(page, "leader").count(), 2);
  assert.equal(await strokes(page, "#network .culprits"), 2);
});

testPage("Raft is seen to get through a partition", "raft-election -t complete:5 --partition leader@500ms..1200ms --until 2s", async (page) => {
  await landmark(page, "partition").click();
  assert.equal(await strokes(page, "#network .severed"), 4);
  assert.equal(await strokes(page, "#diagram .partition"), 1);
  assert.match((await page.textContent("#diagram .notes")) ?? "", /term \d/);
  assert.ok((await strokes(page, "#diagram .timers")) > 0);
  await landmark(page, "heal").click();
  assert.deepEqual([await nodes(page, "leader").count(), await nodes(page, "lapsed").count()], [1, 1]);
  assert.equal(await strokes(page, "#network .severed"), 0);
  await page.keyboard.press("End");
  assert.equal(await nodes(page, "leader").count(), 1);
});

testPage("pauses and restarts are shown", "raft-election -t complete:3 --pause leader@500ms..1s --crash 1@1500ms --restart 1@2s --until 3s", async (page) => {
  await landmark(page, "pause").click();
  assert.equal(await nodes(page, "paused").count(), 1);
  await landmark(page, "restart").click();
  assert.match(await text(page, "#story"), /restarts/);
});

testPage("a click on a step of the diagram goes to that very step", "chang-roberts -t ring:4 --initiators 1", async (page) => {
  await page.locator("#diagram").scrollIntoViewIfNeeded();
  const dots = [...((await page.getAttribute("#diagram .steps", "d")) ?? "").matchAll(/M([\d.]+) ([\d.]+)/g)];
  for (const [index, slip] of [[2, -2], [5, 2], [0, 0]]) {
    await page.locator("#diagram").click({ position: { x: Number(dots[index][1]) + slip, y: Number(dots[index][2]) } });
    assert.equal(await step(page), index + 1);
  }
});

testPage("wheel, keys, drag and pinch zoom and pan", "ghs -t random:400,900", async (page) => {
  const whole = await spread(page);
  const [x, y] = await place(page, 0);
  await page.mouse.move(x, y);
  await page.keyboard.down("Control");
  await page.mouse.wheel(0, -600);
  await page.keyboard.up("Control");
  await page.waitForSelector("#network.zoomed");
  assert.ok(Math.abs((await spread(page)) / whole - 4) < 0.1);
  const [u, v] = await place(page, 0);
  assert.ok(Math.hypot(u - x, v - y) < 3, "what is under the pointer stays there");
  await page.mouse.down();
  await page.mouse.move(x + 30, y);
  await page.mouse.up();
  await page.keyboard.press("d");
  assert.ok(Math.abs((await place(page, 0))[0] - (u + 30 - 80)) < 2);
  assert.equal(await strokes(page, "#network .chosen"), 0);
  await page.keyboard.press("0");
  assert.ok(Math.abs((await spread(page)) - whole) < 1);
  await page.keyboard.press("i");
  assert.ok((await spread(page)) > 1.5 * whole);
  await page.keyboard.press("o");
  assert.ok(Math.abs((await spread(page)) - whole) < 1);

  const device = await page.context().newCDPSession(page);
  for (const [type, apart] of /** @type {const} */ ([["touchStart", 20], ["touchMove", 40], ["touchMove", 60]])) {
    await device.send("Input.dispatchTouchEvent", { type, touchPoints: [{ id: 0, x: x - apart, y }, { id: 1, x: x + apart, y }] });
  }
  await device.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  assert.ok((await spread(page)) > 1.4 * whole);
});

testPage("a search brings a node into sight, with its name", "ghs -t random:400,900 --ids ascending", async (page) => {
  await page.keyboard.press("/");
  await page.keyboard.type("37");
  await page.keyboard.press("Enter");
  await drawn(page);
  assert.match(await text(page, "#details"), /^Node 37 /);
  assert.equal(await page.locator('[data-node="36"] text').textContent(), "37");
  assert.deepEqual(await collisions(page), []);
});

testPage("labels find room, and can be searched", "ghs -t samples/europe.gml", async (page) => {
  await page.locator("#scrub").fill("300");
  // How many of the 50 fit on a phone depends on the font.
  assert.ok((await page.locator("#network .name").count()) >= 35);
  assert.deepEqual(await collisions(page), []);
  const layers = await page.$$eval("#network :is(.mark, .name)", (all) => all.map((element) => element.matches(".name")));
  assert.ok(layers.lastIndexOf(false) < layers.indexOf(true), "labels are painted over messages");
  assert.ok((await page.locator("#diagram .id").allTextContents()).includes("Paris"));
  for (const key of "iii") await page.keyboard.press(key);
  await drawn(page);
  const unnamed = await page.$eval("#network", (network) => {
    const frame = network.getBoundingClientRect();
    const names = Array.from(network.querySelectorAll(".name"), (name) => `(${name.textContent})`);
    return [...network.querySelectorAll(".node")].filter((node) => {
      const { left, right, top, bottom } = node.getBoundingClientRect();
      const isInside = left > frame.left && right < frame.right && top > frame.top && bottom < frame.bottom;
      return isInside && !names.some((name) => node.textContent.endsWith(name));
    }).map((node) => node.textContent);
  });
  assert.deepEqual(unnamed, [], "zooming makes room for every name");
  await page.fill("#search", "nowhere");
  assert.match(await text(page, "#found"), /No node/);
  await page.fill("#search", "PAR");
  await page.click("#found button");
  assert.match(await text(page, "#details"), /^Node \d+ \(Paris\)/);
});

testPage("every neighbour stands out and can be followed", "echo -t star:30 --ids ascending", async (page) => {
  await page.click('[data-node="0"]');
  assert.equal(await strokes(page, "#network .chosen-links"), 29);
  assert.equal(await page.locator("#neighbours button").count(), 29);
  await page.locator("#neighbours button").last().click();
  assert.match(await text(page, "#details"), /^Node 30 /);
  assert.equal(await nodes(page, "near").count(), 2);
});

testPage("the address and the page follow each other", "chang-roberts -t ring:5 --ids ascending", async (page) => {
  await page.locator("#scrub").fill("4");
  await page.click('[data-node="2"]');
  await page.waitForFunction(() => location.hash === "#step=4&node=3");
  const last = Number(await page.getAttribute("#scrub", "max"));
  for (const [hash, count, chosen] of /** @type {const} */ ([["#step=9&node=5", 9, 1], ["#step=-3&node=x", 0, 0], ["#step=2", 2, 0], ["#%zz", 0, 0], ["#step=9999", last, 0]])) {
    await page.evaluate((hash) => new Promise((done) => {
      addEventListener("hashchange", done);
      location.hash = hash;
    }), hash);
    assert.deepEqual([await step(page), await strokes(page, "#network .chosen")], [count, chosen], hash);
  }
  // The page may update its address between a change and the news of it.
  await page.evaluate(() => new Promise((done) => {
    addEventListener("hashchange", done);
    location.hash = "#step=7&node=2";
    history.replaceState(null, "", "#step=0");
  }));
  assert.equal(await step(page), 7);
  await page.waitForFunction(() => location.hash === "#step=7&node=2");
  await page.reload();
  assert.equal(await step(page), 7);
  assert.match(await text(page, "#details"), /^Node 2 /);
});
