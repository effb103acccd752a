// The drawing of the network, fitted to a frame and measured in pixels.

import { xy } from "./marks.js";
/** @import { Point, Replay } from "./types.js" */
/** @import { Way } from "./run.js" */
/** @import { Viewport } from "./viewport.js" */

const LARGEST_RADIUS = 17;
const SMALLEST_RADIUS = 2.5;
/** Room for a node and a line of text beyond it. */
const MARGIN = 40;
/** Keeps a network of two or three from sprawling. */
const WIDEST_SPACING = 260;

/** @param {Point} a @param {Point} b */
function distance(a, b) {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}

/** How far most points are from their nearest neighbour, at least. @param {Point[]} points */
function spacing(points) {
  const nearest = points.map((a) => Math.min(...points.map((b) => (a === b ? Infinity : distance(a, b)))));
  return points.length < 2 ? 1.6 : nearest.sort((a, b) => a - b)[points.length >> 3];
}

/** How the drawing fits a frame when all of it is shown. */
export class Fit {
  /** @param {Replay["drawing"]} drawing @param {number} width @param {number} height */
  constructor({ nodes, links }, width, height) {
    const places = nodes.map((node) => node.at);
    const points = [...places, ...links.map((link) => link.via)];
    const [[left, right], [top, bottom]] = [0, 1].map((axis) => {
      const values = points.map((point) => point[axis]);
      return [Math.min(...values), Math.max(...values)];
    });
    const room = spacing(places);
    const [across, down] = [width - 2 * Math.min(MARGIN, width / 14), height - 2 * Math.min(MARGIN, height / 9)];
    this.scale = Math.min(across / (right - left), down / (bottom - top), WIDEST_SPACING / room);
    /** The usual distance between neighbours, in pixels. */
    this.room = room * this.scale;
    this.middle = [(left + right) / 2, (top + bottom) / 2];
    this.width = width;
    this.height = height;
  }

  /** Where a point of the drawing falls, from the middle of the frame. @param {Point} point @returns {Point} */
  place([x, y]) {
    return [(x - this.middle[0]) * this.scale, (y - this.middle[1]) * this.scale];
  }
}

/** The drawing as it is seen. Zooming spreads the nodes, which grow only until they are easy to read. */
export class Geometry {
  /** @param {Replay["drawing"]} drawing @param {Viewport} viewport */
  constructor({ nodes, links }, viewport) {
    const { fit: whole, zoom, focus } = viewport;
    /** @type {(point: Point) => Point} */
    const fit = (point) => {
      const [x, y] = whole.place(point);
      return [whole.width / 2 + (x - focus[0]) * zoom, whole.height / 2 + (y - focus[1]) * zoom];
    };
    this.width = whole.width;
    this.height = whole.height;
    /** The size of labels and captions. It suits a projector wherever there is room. */
    this.typeSize = whole.width < 500 ? 12 : whole.width < 1000 ? 13 : 14;
    this.centres = nodes.map((node) => fit(node.at));
    this.radius = Math.max(SMALLEST_RADIUS, Math.min(0.33 * whole.room * zoom, LARGEST_RADIUS));
    /** Each link as the four points of a cubic curve. */
    this.curves = links.map(({ nodes: [a, b], via }) => {
      const [from, to, [x, y]] = [this.centres[a], this.centres[b], fit(via)];
      const [dx, dy] = [(4 * x - 2 * (from[0] + to[0])) / 3, (4 * y - 2 * (from[1] + to[1])) / 3];
      const spread = a === b ? dy : (to[0] - from[0]) / 3;
      const rise = (to[1] - from[1]) / 3;
      return /** @type {Point[]} */ ([
        from,
        [from[0] + dx + spread, from[1] + dy + rise],
        [to[0] + dx - spread, to[1] + dy - rise],
        to,
      ]);
    });
  }

  /** @param {number} link */
  path(link) {
    const [from, ...rest] = this.curves[link].map(xy);
    return `M${from}C${rest.join(" ")}`;
  }

  /** A link as straight pieces. @param {number} link @returns {[Point, Point][]} */
  pieces(link) {
    const [from, a, b, to] = this.curves[link];
    if (distance(from, a) + distance(a, b) + distance(b, to) < distance(from, to) + 0.01) return [[from, to]];
    const at = (/** @type {number} */ piece) => this.along({ link, forward: true, peer: 0 }, piece / 8);
    return Array.from({ length: 8 }, (_, piece) => [at(piece), at(piece + 1)]);
  }

  /** Whether a point is in the frame. @param {Point} point */
  shows([x, y]) {
    return x >= 0 && y >= 0 && x <= this.width && y <= this.height;
  }

  /** The size of type in which an id fits its node, or 0 if that is too small to read. @param {string} id */
  idSize(id) {
    const size = Math.min(15, this.radius * 1.2, (this.radius * 2.7) / id.length);
    return size >= 7.5 ? size : 0;
  }

  /** The direction in which a link leaves a node. @param {Way} way @returns {Point} */
  heading({ link, forward }) {
    const [from, to] = (forward ? [0, 1] : [3, 2]).map((index) => this.curves[link][index]);
    const length = distance(from, to) || 1;
    return [(to[0] - from[0]) / length, (to[1] - from[1]) / length];
  }

  /** A point near the start of a link, and `aside` pixels to its right. @param {Way} way @param {number} aside @returns {Point} */
  beside(way, aside) {
    const [[x, y], ahead] = [this.along(way, 0), this.along(way, 0.05)];
    const angle = Math.atan2(ahead[1] - y, ahead[0] - x);
    return [x + 11 * Math.cos(angle) - aside * Math.sin(angle), y + 11 * Math.sin(angle) + aside * Math.cos(angle)];
  }

  /**
   * The point at `share` of the way from the rim of one node to the rim of the next.
   * @param {Way} way @param {number} share @param {number} behind About so many pixels less.
   * @returns {Point}
   */
  along({ link, forward }, share, behind = 0) {
    const curve = this.curves[link];
    const length = 3 * distance(curve[0], curve[1]) || 1;
    const rim = Math.min(0.4, (1.3 * this.radius + 2) / length);
    const covered = Math.max(0, rim + (1 - 2 * rim) * share - behind / length);
    const t = forward ? covered : 1 - covered;
    const [u, [a, b, c, d]] = [1 - t, curve];
    const [wa, wb, wc, wd] = [u * u * u, 3 * t * u * u, 3 * t * t * u, t * t * t];
    return [a[0] * wa + b[0] * wb + c[0] * wc + d[0] * wd, a[1] * wa + b[1] * wb + c[1] * wc + d[1] * wd];
  }

  /** An arrowhead, at this `share` of a link. @param {Way} way @param {number} share */
  arrow(way, share) {
    const [[x, y], ahead] = [this.along(way, share), this.along(way, share + 0.01)];
    const angle = Math.atan2(ahead[1] - y, ahead[0] - x);
    const size = Math.min(7, 2 + this.radius / 2);
    const corner = (/** @type {number} */ turn) =>
      xy([x + size * Math.cos(angle + turn), y + size * Math.sin(angle + turn)]);
    return `M${[0, 2.3, -2.3].map(corner).join("L")}z`;
  }
}
