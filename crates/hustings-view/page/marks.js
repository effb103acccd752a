// The shapes of messages and nodes.

import { svg } from "./dom.js";
/** @import { Point, Role } from "./types.js" */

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

/** A node about the origin. Its class decides which parts show. @param {Role} role @param {number} radius */
export function nodeShape(role, radius) {
  return svg("g", { class: `node ${role}` }, [
    svg("circle", { class: "halo", r: radius + 3 }),
    svg("circle", { class: "body", r: radius }),
    svg("path", { class: "cross", d: crossPath([0, 0], radius * 0.9) }),
  ]);
}
