// Nothing that the page says is false. Expected values come from the network's file, the
// collector's report, or the run's own options.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "./session.js";
import { DESKTOP, go, landmark, nodes, panel, ringed, seek, session, step, strokes, testPage, text } from "./testing.js";

for (const topology of ["complete:6", "torus:3", "random:12,30"]) {
  testPage("a weight lies on its own link, and on no other", `ghs -t ${topology}`, async (page) => {
    await go(page, "#step=0&node=1");
    const crossings = await page.$eval("#network .links", (all) => {
      const links = (all.getAttribute("d") ?? "").split(/(?=M)/).map((d) => {
        const path = /** @type {SVGPathElement} */ (all.cloneNode());
        path.setAttribute("d", d);
        return Array.from({ length: path.getTotalLength() / 2 }, (_, index) => path.getPointAtLength(2 * index));
      });
      return Array.from(document.querySelectorAll("#network .weight"), (label) => {
        const { x, y, width, height } = /** @type {SVGTextElement} */ (label).getBBox();
        const isUnder = (/** @type {DOMPoint} */ point) => point.x > x && point.x < x + width && point.y > y && point.y < y + height;
        return [links.flatMap((points, link) => (points.some(isUnder) ? [link] : [])), [Number(label.getAttribute("data-link"))]];
      });
    });
    assert.ok(crossings.length >= 9, `only ${crossings.length} weights are shown`);
    for (const [under, own] of crossings) assert.deepEqual(under, own);
  });
}

for (const [index, weights] of [["0.001", "0.002", "0.003", "0.004"], ["1.00001", "1.00002", "1.5", "7"]].entries()) {
  const file = join(session.folder, `weights-${index}.txt`);
  writeFileSync(file, weights.map((weight, link) => `${link} ${(link + 1) % 4} ${weight}\n`).join(""));
  testPage("weights have the digits that tell them apart", `ghs -t ${file}`, async (page) => {
    assert.deepEqual((await page.locator("#network .weight").allTextContents()).sort(), weights);
  }, DESKTOP);
}

for (const [run, hash] of [["ghs -t grid:6x3", "#step=170&node=7"], ["echo-extinction -t grid:6x5", "#step=40&node=7"], ["philosophers --initiators 1", "#step=1"]]) {
  testPage("only a leader is gold, or has a ring", run, async (page) => {
    await go(page, hash);
    const colours = await page.$$eval("#network .body", (bodies) => {
      const brush = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d", { willReadFrequently: true }));
      return bodies.map((body) => {
        brush.fillStyle = getComputedStyle(body).fill;
        brush.fillRect(0, 0, 1, 1);
        return [...brush.getImageData(0, 0, 1, 1).data];
      });
    });
    assert.deepEqual(colours.filter(([red, green, blue]) => Math.min(red, green) > blue + 25), []);
    assert.equal(await page.locator("#network .halo:visible").count(), 0);
    assert.equal(await page.locator("#network path[d*=a]:not(.next, .acting, .things)").count(), 0);
  }, DESKTOP);
}

testPage("the heading and the tooltips fit a run in which the lowest wins", "chang-roberts -t ring:8 --elect lowest", async (page) => {
  assert.match(await text(page, "#idea"), /lower ones swallow higher ones/);
  assert.match(await text(page, "#caveat"), /9 − v/);
  await page.keyboard.press("ArrowRight");
  assert.equal(await page.locator("#story i").count(), 1);
  assert.equal(await page.locator("#story [title]").count(), 0);
}, DESKTOP);

testPage("an endless run opens where it goes wrong for good", "bully --crash 1@500ms --partition 2,3@4s..6s --seed 1", async (page) => {
  assert.match(await text(page, "#story"), /^From here to the end: several leaders.*Node 3 now leads/);
  assert.deepEqual(await ringed(page), ["3", "5"]);
  assert.match(await text(page, "#faults"), /node 1 crashes at 500 ms; a partition cuts off nodes 2, 3 from 4000 ms to 6000 ms/);
}, DESKTOP);

for (const [run, blamed, culprits] of /** @type {const} */ ([
  ["lelann -t ring:6 --pause 3@4ms..1s --until 500ms --seed 1", /^Here node 3 is paused/, ["3"]],
  // A pause that ends does no harm.
  ["lelann -t ring:6 --pause 2@1ms..3ms --crash 3@4ms", /^Here node 3 crashes/, ["3"]],
  // Nor does losing the token of 1, which 5 would have dropped.
  ["chang-roberts -t ring:5 --ids descending --cut 1,5@0s..1us --crash 3@1ms", /^Here node 3 crashes/, ["3"]],
])) {
  testPage("the fault that is blamed is one that matters", run, async (page) => {
    assert.match(await text(page, "#story"), blamed);
    assert.deepEqual(await ringed(page), culprits);
  }, DESKTOP);
}

testPage("no fault is blamed where the run fails without any", "lelann -t ring:6 --pause 3@1ms..2ms --budget 20", async (page) => {
  assert.match(await text(page, "#story"), /^The run ends here/);
  assert.deepEqual(await ringed(page), []);
}, DESKTOP);

testPage("a check's partition is named and drawn, and its losses end off the lines", "check bully --partition 1@1s..3s --seed 1", async (page) => {
  assert.match(await text(page, "#faults"), /a partition cuts off node 1 from step \d/);
  assert.equal(await strokes(page, "#diagram .partition"), 1);
  await landmark(page, "partition").click();
  assert.equal(await strokes(page, "#network .severed"), 2);
  const heights = async (/** @type {string} */ selector) =>
    Array.from(((await page.getAttribute(selector, "d")) ?? "").matchAll(/M\S+ ([\d.]+)/g), ([, y]) => Number(y));
  const [lines, losses] = [await heights("#diagram .lifelines"), await heights("#diagram .losses")];
  assert.ok(losses.length > 0 && losses.every((y) => lines.every((line) => Math.abs(line - y) > 8)));
  assert.equal(await strokes(page, "#diagram .crashes"), 0);
  assert.match(await text(page, "#diagram-legend"), /a lost message/);
});

testPage("a one-way cut is named and drawn", "raft-election --cut 1,2@200ms..1s --until 2s", async (page) => {
  assert.match(await text(page, "#faults"), /nothing passes from node 1 to node 2 from 200 ms to 1000 ms/);
  await landmark(page, "partition").click();
  assert.equal(await strokes(page, "#network .severed"), 1);
}, DESKTOP);

testPage("a lease that has run out is shown so", "quorum-lease --pause leader@1s..3s --until 4s", async (page) => {
  for (let left = Number(await page.getAttribute("#scrub", "max")); left > 0; left -= 7) {
    await page.locator("#scrub").fill(String(left));
    assert.ok((await nodes(page, "leader").count()) <= 1, `at step ${left}`);
  }
  await seek(page, /now leads, in term 2/);
  await nodes(page, "lapsed").click();
  assert.match(await text(page, "#details h2"), /its lease has run out/);
  assert.ok((await page.locator("#network .note").allTextContents()).includes("lease is over"));
}, DESKTOP);

testPage("a crash ends a lease", "quorum-lease --crash leader@1s --restart leader@1100ms --until 3s --seed 1", async (page) => {
  for (const told of [/crashes/, /restarts/]) {
    await seek(page, told);
    assert.equal((await panel(page)).lease, undefined);
  }
}, DESKTOP);

const raising = join(session.folder, "raising.py");
writeFileSync(raising, readFileSync(join(root, "samples/raft.py"), "utf8").replace("def beat(self) -> None:", "$&\n        raise ValueError"));
testPage("an exception gives a page that opens at its step", `--exec 'python3 ${raising}' --crash 1@1ms`, async (page) => {
  assert.match(await text(page, "#verdict"), /error/);
  assert.equal(await step(page), Number(await page.getAttribute("#scrub", "max")));
  const [, node] = /exited without an answer.* Node (\d) gets vote/.exec(await text(page, "#story")) ?? [];
  assert.deepEqual(await ringed(page), [node]);
}, DESKTOP);
