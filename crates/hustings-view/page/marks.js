// The shapes of messages and nodes.

import { svg } from "./dom.js";
/** @import { Point, Standing } from "./types.js" */

/**
 * @param {number} count @param {number} turn Where the first lies, as a share of the circle.
 * @param {number[]} radii Taken in rotation.
 * @returns {Point[]}
 */
function corners(count, turn, radii) {
  return Array.from({ length: count }, (_, index) => {
    const angle = 2 * Math.PI * (turn + index / count);
    const radius = radii[index % radii.length];
    return [radius * Math.sin(angle), -radius * Math.cos(angle)];
  });
}

const OUTLINES = [
  corners(14, 0, [1]),
  corners(4, 1 / 8, [1.25]),
  corners(3, 0, [1.4]),
  corners(4, 0, [1.3]),
  corners(3, 1 / 2, [1.4]),
  corners(10, 0, [1.5, 0.7]),
  corners(8, 0, [1.5, 0.55]),
  corners(6, 1 / 4, [1.5, 0.8, 0.8]),
];

/** A point, as a path writes it. @param {Point} point */
export function xy([x, y]) {
  return `${x.toFixed(1)} ${y.toFixed(1)}`;
}

/** The class that gives a kind of message its colour and its dash. @param {number} kind */
export function kindClass(kind) {
  return `kind-${kind % OUTLINES.length}`;
}

/** @param {number} kind @param {Point} centre @param {number} size */
export function markPath(kind, [x, y], size) {
  const outline = OUTLINES[kind % OUTLINES.length];
  return `M${outline.map(([dx, dy]) => xy([x + dx * size, y + dy * size])).join("L")}z`;
}

/** @param {Point} centre @param {number} size */
export function crossPath([x, y], size) {
  const span = 2 * size;
  return `M${xy([x - size, y - size])}l${span} ${span}m0 ${-span}l${-span} ${span}`;
}

/** The key to a kind of message: its mark on its dash. @param {number} kind */
export function kindKey(kind) {
  return svg("svg", { class: kindClass(kind), width: 36, height: 14 }, [
    svg("path", { class: "threads", d: "M0 7h26" }),
    svg("path", { class: "mark", d: markPath(kind, [29, 7], 4) }),
  ]);
}

/** A node about the origin. Its classes decide which parts show. @param {string} classes @param {number} radius */
export function nodeShape(classes, radius) {
  return svg("g", { class: `node ${classes}` }, [
    svg("circle", { class: "halo", r: radius + 3 }),
    svg("circle", { class: "body", r: radius }),
    svg("path", { class: "cross", d: crossPath([0, 0], radius * 0.9) }),
  ]);
}

/** The parts that a node plays when it can no longer win. */
const OUT = ["relay", "defeated"];

/** @param {Standing} standing */
export function isOut({ part }) {
  return OUT.includes(part ?? "");
}

/** @param {Standing} standing */
export function nodeClasses(standing) {
  const { role, part, paused } = standing;
  const running = part?.endsWith("candidate") ? " candidate" : isOut(standing) ? " out" : "";
  return role + running + (paused ? " paused" : "");
}

/** The mark of a lost message: a ring that is struck through, unlike the cross of a crash. @param {Point} centre @param {number} radius */
export function lossPath([x, y], radius) {
  return `${ringPath([x, y], radius)}m0 ${radius}l${2 * radius} ${-2 * radius}`;
}

/** The corners of a square, which mark the chosen node. A ring would look like a leader's. @param {Point} centre @param {number} reach */
export function cornersPath([x, y], reach) {
  const [arm, gap] = [reach / 2, reach];
  return `M${xy([x - reach, y - arm])}v${-arm}h${arm}m${gap} 0h${arm}v${arm}m0 ${gap}v${arm}h${-arm}m${-gap} 0h${-arm}v${-arm}`;
}

/** @param {Point} centre @param {number} radius */
export function ringPath([x, y], radius) {
  return `M${xy([x - radius, y])}a${radius} ${radius} 0 1 0 0 -0.01z`;
}

/** @type {Record<string, string>} */
const THINGS = {
  fork: "m0 7v-14m-3 0v4a3 3 0 0 0 6 0v-4",
  bottle: "m-1-7h2v4l2 2v8h-6v-8l2-2z",
  turn: "m0-3.5 3.5 6h-7z",
};

/** @param {string} thing @param {Point} centre */
export function thingPath(thing, centre) {
  return `M${xy(centre)}${Object.hasOwn(THINGS, thing) ? THINGS[thing] : "m-3-3h6v6h-6z"}`;
}
