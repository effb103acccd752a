// What the tests of the page have in common.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { openSession } from "./session.js";
/** @import { BrowserContextOptions, Page } from "playwright-core" */

export const session = await openSession();
after(() => session.close());

export const SCREENS = [
  { viewport: { width: 1280, height: 720 } },
  { viewport: { width: 390, height: 720 }, hasTouch: true },
];
/** For what does not depend on the screen. */
export const DESKTOP = SCREENS.slice(0, 1);

/**
 * Tests the page of one run on each screen. It must also log nothing, ask for nothing and fit the screen's width.
 * @param {string} promise @param {string} run
 * @param {(page: Page, report: any) => Promise<void>} check @param {BrowserContextOptions[]} screens
 */
export function testPage(promise, run, check, screens = SCREENS) {
  const seeded = run.includes("--seed") ? run : `${run} --seed 7`;
  for (const screen of screens) {
    test(`${promise}, ${screen.viewport?.width} wide: ${seeded}`, async () => {
      const { page, report, faults } = await session.replay(seeded, screen);
      // Only a hang should reach this, however busy the machine.
      page.setDefaultTimeout(120_000);
      await check(page, report);
      assert.deepEqual(faults, []);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), screen.viewport?.width);
      await page.close();
    });
  }
}

/** @param {Page} page */
export const step = async (page) => Number(await page.inputValue("#scrub"));
/** @param {Page} page @param {string} role */
export const nodes = (page, role) => page.locator(`#network .node.${role}`);
/** How many strokes the paths that match are made of. @param {Page} page @param {string} selector */
export const strokes = (page, selector) =>
  page.$$eval(selector, (paths) => paths.map((path) => path.getAttribute("d")).join("").split("M").length - 1);
/** The page's text, without what is folded away. @param {Page} page @param {string} selector */
export const text = (page, selector) => page.locator(selector).first().innerText();

/** The story of every step. @param {Page} page */
export const stories = (page) =>
  page.evaluate(() => {
    const scrub = /** @type {HTMLInputElement} */ (document.getElementById("scrub"));
    return Array.from({ length: Number(scrub.max) }, (_, index) => {
      scrub.valueAsNumber = index + 1;
      scrub.dispatchEvent(new Event("input"));
      return document.getElementById("story")?.textContent;
    }).join("\n");
  });
/** Goes to the first step whose story matches. @param {Page} page @param {RegExp} pattern */
export async function seek(page, pattern) {
  const index = (await stories(page)).split("\n").findIndex((story) => pattern.test(story));
  assert.ok(index >= 0, `no step says ${pattern}`);
  await page.locator("#scrub").fill(String(index + 1));
}
/** Waits until the page has drawn what it was last told. @param {Page} page */
export const drawn = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
/** Where a node is on the screen. @param {Page} page @param {number} node */
export async function place(page, node) {
  await drawn(page);
  return page.$eval(`[data-node="${node}"] .body`, (body) => {
    const { x, y, width, height } = body.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
  });
}
/** How far apart the first two nodes are. @param {Page} page */
export async function spread(page) {
  const [[x, y], [u, v]] = [await place(page, 0), await place(page, 1)];
  return Math.hypot(x - u, y - v);
}
/** @param {Page} page @param {string} kind */
export const landmark = (page, kind) => page.locator(`#landmarks [data-kind=${kind}]`).first();
/** The texts of the network that lie on a node or on each other. @param {Page} page */
export const collisions = (page) =>
  page.evaluate(() => {
    const boxes = (/** @type {string} */ selector) =>
      Array.from(document.querySelectorAll(selector), (element) => ({ name: element.textContent, box: element.getBoundingClientRect() }));
    const [texts, bodies] = [boxes("#network .caption"), boxes("#network .body")];
    // Boxes may touch by their margins.
    /** @type {(a: DOMRect, b: DOMRect) => boolean} */
    const overlap = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 3 && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3;
    return texts.filter((text) => [...texts, ...bodies].some((other) => other !== text && overlap(text.box, other.box))).map(({ name }) => name);
  });
/** Follows an address. @param {Page} page @param {string} hash */
export async function go(page, hash) {
  await page.evaluate((hash) => new Promise((done) => {
    // The page may have written that very address already.
    history.replaceState(null, "", "#");
    addEventListener("hashchange", done);
    location.hash = hash;
  }), hash);
  await drawn(page);
}
/** The rows of the node's panel. @param {Page} page @returns {Promise<Record<string, string>>} */
export const panel = (page) =>
  page.$$eval("#details dt", (terms) => Object.fromEntries(terms.map((term) => [term.textContent, term.nextElementSibling?.textContent ?? ""])));
/** The ids of the nodes that are ringed as concerned in the failure. @param {Page} page */
export const ringed = (page) =>
  page.$eval("#network .culprits", (rings) => {
    const isRinged = (/** @type {SVGGElement} */ node) => {
      const { e, f } = node.transform.baseVal[0].matrix;
      return /** @type {SVGPathElement} */ (rings).isPointInFill(new DOMPoint(e, f));
    };
    return [...document.querySelectorAll("#network .node")].filter((node) => isRinged(/** @type {SVGGElement} */ (node))).map((node) => node.querySelector("title")?.textContent).sort();
  });
