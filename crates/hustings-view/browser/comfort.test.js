// The page is at ease on small screens, on a projector and from the keyboard.

import assert from "node:assert/strict";
import { DESKTOP, SCREENS, drawn, go, landmark, step, testPage, text } from "./testing.js";
/** @import { Page } from "playwright-core" */

const RAFT = "raft-election --partition leader@500ms..1200ms --until 2s";
/** A phone on its side, and 1024x768 at 150%. */
const LOW_SCREENS = [{ viewport: { width: 844, height: 390 }, hasTouch: true }, { viewport: { width: 683, height: 512 } }];

/** @param {Page} page @param {string} selector */
const box = (page, selector) => page.$eval(selector, (element) => /** @type {DOMRect} */ (element.getBoundingClientRect().toJSON()));
/** @param {Page} page @param {string} selector */
async function isInSight(page, selector) {
  const { top, bottom } = await box(page, selector);
  return top >= 0 && bottom <= (page.viewportSize()?.height ?? 0);
}

testPage("the controls stand beside the network, and both are in sight", RAFT, async (page) => {
  assert.ok((await box(page, "#stage")).right <= (await box(page, "#transport")).left);
  assert.ok((await box(page, "#network")).right <= (await box(page, "#zoom-in")).left);
  assert.ok((await isInSight(page, "#network")) && (await isInSight(page, "#forward")));
}, LOW_SCREENS);

testPage("the buttons stay in sight of the diagram, and marks suit a finger", RAFT, async (page) => {
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  assert.ok((await isInSight(page, "#forward")) && (await isInSight(page, "#diagram-legend")));
  assert.ok(((await landmark(page, "partition").boundingBox())?.width ?? 0) >= 24);
}, [...SCREENS, ...LOW_SCREENS]);

testPage("no text in the pictures is below 12 pixels", RAFT, async (page) => {
  await go(page, "#step=60");
  const sizes = await page.$$eval(":is(#network, #diagram) text", (all) => all.map((text) => parseFloat(getComputedStyle(text).fontSize)));
  assert.ok(Math.min(...sizes) >= 12);
}, [...SCREENS, ...LOW_SCREENS]);

testPage("the wheel scrolls the page, also over the network", "ghs -t grid:6x3", async (page) => {
  await page.hover("#network");
  await page.mouse.wheel(0, 100);
  await page.waitForFunction(() => scrollY > 0);
  await page.mouse.wheel(0, -100);
  await page.waitForFunction(() => scrollY === 0);
  await drawn(page);
  assert.equal(await page.locator("#network.zoomed").count(), 0);
}, DESKTOP);

testPage("a search begins anew, and the keys reach its results", "echo -t path:12 --ids ascending", async (page) => {
  for (const [keys, found] of /** @type {const} */ ([[["1", "ArrowDown", "ArrowDown", "Enter"], 10], [["2", "Enter"], 2], [["1", "ArrowDown", "ArrowUp", "1", "Enter"], 11]])) {
    for (const key of ["/", ...keys]) await page.keyboard.press(key);
    assert.match(await text(page, "#details"), new RegExp(`^Node ${found} `));
    assert.equal(await page.isVisible("#found"), false);
  }
}, DESKTOP);

testPage("the space bar plays, whatever was used before", RAFT, async (page) => {
  for (const use of [() => page.focus("#speed"), () => landmark(page, "partition").click(), () => page.click("#details summary")]) {
    await use();
    for (const pressed of ["true", "false"]) {
      await page.keyboard.press(" ");
      assert.equal(await page.getAttribute("#play", "aria-pressed"), pressed);
    }
    await page.evaluate(() => /** @type {HTMLElement} */ (document.activeElement).blur());
  }
}, DESKTOP);

testPage("an address is understood, or the page says what it did", "lelann -t ring:60 --ids ascending", async (page, report) => {
  const last = report.nodes + report.messages.total;
  for (const [hash, count, notice] of /** @type {const} */ ([
    ["#step=3,000", 3000, /^$/],
    ["#step=99999", last, /no step 99,999/],
    ["#step=soon", 0, /“soon” is not the number of a step/],
    ["#step=5&node=61", 5, /No node has the id “61”/],
    ["#node=2", 2, /the first of node 2/],
  ])) {
    await go(page, hash);
    assert.equal(await step(page), count, hash);
    assert.match((await page.textContent("#notice")) ?? "", notice);
  }
  await page.keyboard.press("ArrowRight");
  assert.equal(await page.isVisible("#notice"), false);
}, DESKTOP);
