// The page, as a user meets it. Expected values come from the collector's report of the same run.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { openSession } from "./session.js";
/** @import { BrowserContextOptions, Page } from "playwright-core" */

const session = await openSession();
after(() => session.close());

/**
 * Tests the page of one run, which must also log nothing and ask for nothing.
 * @param {string} promise @param {string} run
 * @param {(page: Page, report: any) => Promise<void>} check @param {BrowserContextOptions} options
 */
function testPage(promise, run, check, options = {}) {
  test(`${promise}: hustings run ${run} --seed 7`, async () => {
    const { page, report, faults } = await session.replay(`${run} --seed 7`, options);
    await check(page, report);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

/** @param {Page} page */
const step = async (page) => Number(await page.inputValue("#scrub"));
/** @param {Page} page @param {string} role */
const nodes = (page, role) => page.locator(`#network .node.${role}`);
/** How many strokes the paths that match are made of. @param {Page} page @param {string} selector */
const strokes = (page, selector) =>
  page.$$eval(selector, (paths) => paths.map((path) => path.getAttribute("d")).join("").split("M").length - 1);
/** The page's text, without what is folded away. @param {Page} page @param {string} selector */
const text = (page, selector) => page.locator(selector).first().innerText();

testPage("it steps both ways", "chang-roberts -t ring:6", async (page) => {
  assert.equal(await nodes(page, "asleep").count(), 6);
  await page.click("#forward");
  await page.keyboard.press("ArrowRight");
  assert.equal(await step(page), 2);
  assert.equal(await strokes(page, "#network .mark"), 2);
  await page.click("#back");
  assert.equal(await nodes(page, "asleep").count(), 5);
  assert.match(await text(page, "#story"), /starts; sends/);
  await page.locator("#scrub").fill("9");
  assert.match(await text(page, "#position"), /^step 9 of/);
});

testPage("it plays to the end, and pauses", "chang-roberts -t ring:4", async (page) => {
  await page.keyboard.press(" ");
  await page.waitForSelector("#network .node.leader");
  await page.waitForSelector('#play[aria-pressed="false"]');
  assert.equal(await nodes(page, "decided").count(), 3);
  await page.selectOption("#speed", "0.25");
  await page.click("#play");
  await page.click("#play");
  assert.equal(await page.getAttribute("#play", "aria-pressed"), "false");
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
    assert.equal(await nodes(page, "leader").locator("text").textContent(), String(report.leader));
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

const phone = { viewport: { width: 340, height: 700 } };
testPage("it fits a narrow screen", "ghs -t grid:4x4", async (page) => {
  await page.keyboard.press("End");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), phone.viewport.width);
}, phone);
