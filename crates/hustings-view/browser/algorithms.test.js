// The page shows what each algorithm is about.

import assert from "node:assert/strict";
import { DESKTOP, collisions, go, landmark, nodes, panel, seek, stories, strokes, testPage, text } from "./testing.js";
/** @import { Page } from "playwright-core" */

/** The notes beside the nodes. @param {Page} page */
const notes = (page) => page.locator("#network .note").allTextContents();

testPage("phases, losers and hops are shown", "hirschberg-sinclair -t ring:8", async (page) => {
  // The highest is in the last phase, in which a probe goes 2³ hops.
  await go(page, "#step=90");
  assert.deepEqual(await nodes(page, "candidate").locator("text").allTextContents(), ["8"]);
  assert.equal(await nodes(page, "out").count(), 7);
  assert.equal((await notes(page)).filter((note) => /^phase [0-3]$/.test(note)).length, 8);
  assert.match(await stories(page), /Sends probe 8 \(8 hops\)/);
  assert.deepEqual(await collisions(page), []);
});

for (const [algorithm, stage] of Object.entries({
  "franklin": "step", "peterson": "step", "peterson-alternating": "step", "peterson-fibonacci": "step",
  "coin-flip": "round", "itai-rodeh": "round", "itai-rodeh-echo": "round", "yo-yo": "round",
  "ghs": "level", "kkm": "level", "election-to-tree": "level", "sifting-election": "level",
  "capture": "rank", "bipartite": "rank", "chordal-sqrt": "rank", "chordal-log": "rank", "unoriented-election": "rank",
  "hypercube": "stage",
})) {
  testPage(`a node's ${stage} is beside it, and in its panel`, algorithm, async (page) => {
    await seek(page, /now leads/);
    assert.ok((await notes(page)).some((note) => note.startsWith(stage)));
    assert.match((await panel(page))[stage], /^\d+$/);
  }, DESKTOP);
}

for (const algorithm of ["lelann", "chang-roberts", "hirschberg-sinclair", "franklin", "itai-rodeh", "echo-all", "echo-extinction", "yo-yo", "capture", "hypercube"]) {
  testPage("a node's panel says why it dropped out", algorithm, async (page) => {
    await page.locator("#scrub").fill(String(Number(await page.getAttribute("#scrub", "max")) >> 1));
    await page.locator("#network .node.awake.out").first().click({ force: true });
    const [, step, why] = /^in step (\d+): (.+)/.exec((await panel(page))["dropped out"]) ?? [];
    await page.locator("#scrub").fill(step);
    assert.ok((await text(page, "#story")).includes(why));
  }, DESKTOP);
}

testPage("links are directed, turn round and are pruned", "yo-yo -t random:10,16", async (page) => {
  await go(page, "#step=75");
  const pruned = await strokes(page, "#network .unused");
  assert.ok(pruned > 0);
  assert.equal(await strokes(page, "#network .directions"), 16 - pruned);
  const [, loser, voter] = /Node (\d+) gets no from (\d+): hears no, so the link turns/.exec(await stories(page)) ?? [];
  await seek(page, new RegExp(`^Node ${loser} gets no from ${voter}: hears no, so`));
  assert.ok(!(await panel(page))["directed to"]?.split(", ").includes(voter));
  await go(page, `#step=${await page.inputValue("#scrub")}&node=${voter}`);
  assert.ok((await panel(page))["directed to"].split(", ").includes(loser));
}, DESKTOP);

testPage("a fragment's level, name, parent and links are shown", "ghs -t grid:6x3", async (page, report) => {
  await go(page, "#step=170&node=7");
  const shown = await panel(page);
  for (const row of ["level", "fragment", "parent", "branches"]) assert.ok(shown[row], row);
  assert.ok(await page.$$eval("#network .sapling", (all) => all.length > 0 && all.every((path) => getComputedStyle(path).opacity === "1")));
  /** The fragment and the colour of each node. */
  const fragments = [];
  for (let node = 0; node < report.nodes; node++) {
    await page.click(`[data-node="${node}"]`);
    fragments.push([(await panel(page)).fragment, await page.getAttribute(`[data-node="${node}"]`, "style")]);
  }
  for (const [node, [fragment, colour]] of fragments.entries()) {
    for (const other of [fragments[node + 6], node % 6 < 5 && fragments[node + 1]]) {
      if (other) assert.equal(other[0] === fragment, other[1] === colour);
    }
  }
}, DESKTOP);

for (const algorithm of ["ghs", "echo", "echo-all", "echo-extinction", "echo-adoption", "itai-rodeh-echo"]) {
  testPage("in the end, the links that are not in the tree are rejected", `${algorithm} -t grid:3x3`, async (page) => {
    await page.keyboard.press("End");
    assert.deepEqual([await strokes(page, "#network .unused"), await strokes(page, "#network .links")], [12 - 8, 8]);
  }, DESKTOP);
}

for (const [algorithm, thing] of [["philosophers", "m0 7v-14"], ["drinking", "m-1-7h2"]]) {
  testPage("what is shared has a holder from the first", `${algorithm} -t ring:5 --initiators 1`, async (page) => {
    for (const hash of ["#step=0", "#step=1"]) {
      await go(page, hash);
      assert.equal((await page.getAttribute("#network .things", "d"))?.split(thing).length, 5 + 1);
    }
  }, DESKTOP);
}

testPage("what a program stores is shown, and outlives a crash", "--exec 'python3 samples/raft.py' --crash leader@500ms --restart leader@600ms --until 1s", async (page) => {
  await seek(page, /election timer run out/);
  const [, candidate] = /^Node (\d)/.exec(await text(page, "#story")) ?? [];
  assert.deepEqual(await page.locator("#details dd mark").allTextContents(), ["term: 1", `voted_for: ${candidate}`]);
  assert.match(await text(page, "#details details"), new RegExp(`votes: \\[${candidate}\\]`));
  await seek(page, /restarts/);
  assert.equal((await panel(page)).term, "1");
  assert.match((await panel(page)).stored, /term: 1/);
  assert.equal(await page.locator("#details dd mark").count(), 0);
});

testPage("a step says who now leads or steps down, and the slider marks it", "raft-election --partition leader@500ms..1200ms", async (page) => {
  await landmark(page, "lead").click();
  const [, first] = /Node (\d) now leads, in term 1/.exec(await text(page, "#story")) ?? [];
  await landmark(page, "step-down").click();
  assert.match(await text(page, "#story"), new RegExp(`Node ${first} steps down`));
}, DESKTOP);
