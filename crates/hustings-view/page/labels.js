// Finding room for texts, so that none covers a node or another text.

import { svg } from "./dom.js";
import { xy } from "./marks.js";
import { shortened } from "./words.js";
/** @import { Geometry } from "./geometry.js" */
/** @import { Run } from "./run.js" */
/** @import { Point } from "./types.js" */

/** @typedef {[number, number, number, number]} Box Its middle, its width and its height. */

/** Below this radius, names are in smaller type. */
export const TINY_RADIUS = 7;
const SMALL_TYPE = 0.8;
const CELL = 48;
/** Where a text may go, best first: below, above, beside, and at the corners. */
const DIRECTIONS = [[0, 1], [0, -1], [1, 0], [-1, 0], [0.75, 0.75], [-0.75, 0.75], [0.75, -0.75], [-0.75, -0.75]];
/** Beyond this many nodes in sight, a label that is away from its node would only confuse. */
const MOST_WITH_POINTERS = 80;

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/** @param {number[]} direction @param {Point} other */
function agreement([x, y], [u, v]) {
  return (x * u + y * v) / Math.hypot(x, y);
}

/** Points along a line, closer together than a text is high. @param {Point} from @param {Point} to @returns {Point[]} */
function dotted([x, y], [u, v]) {
  const count = Math.ceil(Math.hypot(u - x, v - y) / 4);
  return Array.from({ length: count }, (_, index) => [x + ((u - x) * index) / count, y + ((v - y) * index) / count]);
}

/** The boxes that are taken in a frame, kept in a grid. */
export class Room {
  /** @type {Map<number, Box[]>} */
  cells = new Map();
  /** Those that hold a text. @type {Box[]} */
  texts = [];

  /** @param {Geometry} geometry @param {Room} [beneath] What was taken before. */
  constructor(geometry, beneath) {
    this.geometry = geometry;
    this.beneath = beneath;
  }

  /** The width and the height of a text, as the style sheet sets it. @param {string} text @returns {Point} */
  measure(text, bold = false, scale = 1) {
    const size = this.geometry.typeSize * scale;
    ruler.font = `${bold ? "700" : "400"} ${size}px system-ui, sans-serif`;
    return [ruler.measureText(text).width + 3, size + 1];
  }

  /** @param {Box} box */
  *cellsOf([x, y, width, height]) {
    const [left, right, top, bottom] = [x - width / 2, x + width / 2, y - height / 2, y + height / 2].map((at) => Math.floor(at / CELL));
    for (let column = left; column <= right; column++) {
      for (let row = top; row <= bottom; row++) yield column * 4096 + row;
    }
  }

  /** @param {Box} box */
  take(box) {
    for (const cell of this.cellsOf(box)) this.cells.set(cell, [...(this.cells.get(cell) ?? []), box]);
  }

  /** @param {Box} box @returns {boolean} */
  isFree(box) {
    const [x, y, width, height] = box;
    const overlaps = (/** @type {Box} */ [u, v, w, h]) => 2 * Math.abs(u - x) < w + width && 2 * Math.abs(v - y) < h + height;
    for (const cell of this.cellsOf(box)) if (this.cells.get(cell)?.some(overlaps)) return false;
    const inFrame = this.geometry.shows([x - width / 2, y - height / 2]) && this.geometry.shows([x + width / 2, y + height / 2]);
    return inFrame && (this.beneath?.isFree(box) ?? true);
  }

  /** Whether a line passes under a text, and so seems to end there. @param {Point} from @param {Point} to */
  crossesText(from, to) {
    return dotted(from, to).some(([x, y]) => this.texts.some(([u, v, w, h]) => 2 * Math.abs(u - x) < w && 2 * Math.abs(v - y) < h));
  }

  /**
   * A text at the first free spot that is one of the `gaps` away from `point`.
   * @param {string} text @param {string} classes @param {Point} point @param {number[]} gaps 0 for the point itself.
   * @param {{bold?: boolean, avoid?: Point[], pointer?: boolean}} options `avoid` has directions to keep
   * away from, and `pointer` keeps the way from the point to the text clear of other texts.
   */
  write(text, classes, [x, y], gaps, { bold = false, avoid = [], pointer = false } = {}) {
    const nearness = (/** @type {number[]} */ direction) => Math.max(-1, ...avoid.map((other) => agreement(direction, other)));
    const directions = avoid.length === 0 ? DIRECTIONS : DIRECTIONS.filter((it) => nearness(it) < 0.95).sort((a, b) => nearness(a) - nearness(b));
    const isSmall = classes === "name" && this.geometry.radius < TINY_RADIUS;
    const [width, height] = this.measure(text, bold, isSmall ? SMALL_TYPE : 1);
    for (const gap of gaps) {
      for (const [dx, dy] of gap === 0 ? [[0, 0]] : directions) {
        /** @type {Point} */
        const corner = [x + dx * gap, y + dy * gap];
        /** @type {Box} */
        const box = [corner[0] + (Math.sign(dx) * width) / 2, corner[1] + (Math.sign(dy) * height) / 2, width, height];
        if (!this.isFree(box) || (pointer && this.crossesText([x, y], corner))) continue;
        this.take(box);
        this.texts.push(box);
        if (pointer) for (const at of dotted([x, y], corner)) this.take([...at, 1, 1]);
        return { element: svg("text", { class: `caption ${classes}`, x: box[0], y: box[1] }, [text]), corner };
      }
    }
    return null;
  }
}

/**
 * The names of the nodes, as far as there is room, and the room that they leave.
 * @param {Run} run @param {Geometry} geometry @param {number[]} near The chosen node and its neighbours, which go first.
 */
export function placeLabels(run, geometry, near) {
  const { centres, radius } = geometry;
  const room = new Room(geometry);
  const reach = 2 * radius;
  const visible = run.nodes.map((_, node) => node).filter((node) => geometry.shows(centres[node]));
  for (const [x, y] of centres) {
    if (x > -reach && y > -reach && x < geometry.width + reach && y < geometry.height + reach) room.take([x, y, reach + 1, reach + 1]);
  }

  /** @type {Element[]} */
  const texts = [];
  let pointers = "";
  /** Says whether the node needs no more. @param {number} node @param {number[]} beyond */
  function name(node, beyond) {
    const { id, label } = run.nodes[node];
    const text = label === null || label === id ? (geometry.idSize(id) ? "" : id) : shortened(label, 18);
    const isNear = near.includes(node);
    const gaps = beyond.map((gap) => radius + gap);
    const pointer = beyond[0] > 4;
    const placed = text && room.write(text, isNear ? "near" : "name", centres[node], gaps, { bold: isNear, pointer });
    if (!placed) return text === "";
    texts.push(placed.element);
    if (pointer) pointers += `M${xy(centres[node])}L${xy(placed.corner)}`;
    return true;
  }
  const [close, far] = [[1, 4], [9, 14, 20, 27, 35]];
  for (const node of near) if (geometry.shows(centres[node]) && !name(node, close)) name(node, [...far, 60, 80]);
  const left = visible.filter((node) => !near.includes(node) && !name(node, close));
  if (visible.length <= MOST_WITH_POINTERS) for (const node of left) name(node, far);
  return { texts, pointers, room };
}
