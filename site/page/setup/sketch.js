// A network that is being drawn, apart from how it is shown.

/** @import { Drawing } from "../experiment.js" */

/** @typedef {Drawing["nodes"][number]} Dot */

export const [WIDTH, HEIGHT, RADIUS] = [640, 420, 17];

/** A, B, … Z, A2, B2, … @param {number} index */
const labelOf = (index) => String.fromCharCode(65 + (index % 26)) + (index < 26 ? "" : Math.floor(index / 26) + 1);
/** @param {number} value @param {number} limit */
const within = (value, limit) => Math.round(Math.min(Math.max(value, RADIUS), limit - RADIUS));

export class Sketch {
  /** The node that the next one to be chosen is linked to. @type {Dot | null} */
  chosen = null;

  /** @param {Drawing} drawing */
  constructor(drawing) {
    const { nodes, links } = structuredClone(drawing);
    this.nodes = nodes;
    this.links = links;
  }

  /** @param {string} label */
  find(label) {
    return /** @type {Dot} */ (this.nodes.find((node) => node.label === label));
  }

  /** The node at this point, other than the one to `except`. @param {number} x @param {number} y @param {Dot} [except] */
  at(x, y, except) {
    return this.nodes.findLast((node) => node !== except && Math.hypot(node.x - x, node.y - y) < RADIUS + 6);
  }

  /** @param {number} x @param {number} y */
  add(x, y) {
    let index = 0;
    while (this.find(labelOf(index))) index++;
    const node = { label: labelOf(index), x, y };
    this.move(node, x, y);
    this.nodes.push(node);
    this.chosen = null;
    return node;
  }

  /** Adds a node where there is room, going round the sheet and inwards. */
  addAnywhere() {
    const count = this.nodes.length;
    const [angle, reach] = [(count * Math.PI) / 4 + Math.floor(count / 8) * 0.4, 0.4 * 0.7 ** Math.floor(count / 8)];
    return this.add(WIDTH * (0.5 + reach * Math.sin(angle)), HEIGHT * (0.5 - reach * Math.cos(angle)));
  }

  /** @param {Dot} node @param {number} x @param {number} y */
  move(node, x, y) {
    [node.x, node.y] = [within(x, WIDTH), within(y, HEIGHT)];
  }

  /** @param {Dot} node */
  remove(node) {
    this.nodes = this.nodes.filter((each) => each !== node);
    this.links = this.links.filter(({ source, target }) => source !== node.label && target !== node.label);
    this.chosen = null;
  }

  /** @param {Dot} node */
  choose(node) {
    if (this.chosen && this.chosen !== node) this.toggleLink(this.chosen, node);
    else this.chosen = this.chosen ? null : node;
  }

  /** Links two nodes with their distance for a weight, or takes their link away. @param {Dot} one @param {Dot} other */
  toggleLink(one, other) {
    const ends = [one.label, other.label];
    const place = this.links.findIndex(({ source, target }) => ends.includes(source) && ends.includes(target));
    if (place >= 0) this.links.splice(place, 1);
    else this.links.push({ source: one.label, target: other.label, weight: Math.ceil(Math.hypot(one.x - other.x, one.y - other.y) / 10) });
    this.chosen = null;
  }
}
