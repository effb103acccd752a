// Zooming and panning, by wheel, mouse and touch.
//
// A library for this would scale the picture, where the page must draw it anew, with more labels.

/** @import { Fit } from "./geometry.js" */
/** @import { Point } from "./types.js" */

/** The distance between neighbours, in pixels, at the closest zoom and at one that is easy to read. */
const [WIDEST_ROOM, EASY_ROOM] = [220, 48];
/** A pointer that moves fewer pixels than this has clicked. */
const SLIP = 5;

export class Viewport {
  zoom = 1;
  /** What is in the middle of the frame, in pixels at a zoom of 1. @type {Point} */
  focus = [0, 0];
  onchange = () => {};

  /** @param {Fit} fit */
  constructor(fit) {
    this.fit = fit;
  }

  /** @param {number} factor @param {Point} about The point that stays, from the middle of the frame. */
  zoomBy(factor, about = [0, 0]) {
    const zoom = Math.max(1, Math.min(this.zoom * factor, Math.max(4, WIDEST_ROOM / this.fit.room)));
    const shift = 1 / this.zoom - 1 / zoom;
    this.look([this.focus[0] + about[0] * shift, this.focus[1] + about[1] * shift], zoom);
  }

  /** Moves the picture by some pixels. @param {Point} by */
  pan([dx, dy]) {
    this.look([this.focus[0] - dx / this.zoom, this.focus[1] - dy / this.zoom], this.zoom);
  }

  /** Brings a point of the drawing to the middle, near enough to read. @param {Point} point */
  reveal(point) {
    this.look(this.fit.place(point), Math.max(this.zoom, EASY_ROOM / this.fit.room));
  }

  /** The picture never leaves the frame, and at a zoom of 1 it stands still. @param {Point} focus @param {number} zoom */
  look(focus, zoom) {
    const slack = Math.min(1, 2 * (1 - 1 / zoom));
    const [x, y] = [this.fit.width, this.fit.height].map((side, axis) =>
      Math.max((-side * slack) / 2, Math.min(focus[axis], (side * slack) / 2)),
    );
    [this.focus, this.zoom] = [[x, y], zoom];
    this.onchange();
  }

  /** @param {HTMLElement} frame @param {(point: Point) => void} onclick Takes a point of the frame. */
  listen(frame, onclick) {
    /** @type {(event: MouseEvent) => Point} */
    const inFrame = ({ clientX, clientY }) => {
      const { left, top } = frame.getBoundingClientRect();
      return [clientX - left, clientY - top];
    };
    /** @type {(point: Point) => Point} */
    const fromMiddle = ([x, y]) => [x - this.fit.width / 2, y - this.fit.height / 2];
    /** @type {Map<number, Point>} */
    const pointers = new Map();
    let travelled = 0;

    /** The middle of the fingers, and how far they are apart. @returns {[Point, number]} */
    function grip() {
      const [a, b = a] = pointers.values();
      return [[(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], Math.hypot(a[0] - b[0], a[1] - b[1])];
    }

    frame.onpointerdown = (event) => {
      if (event.button !== 0) return;
      travelled = pointers.size === 0 ? 0 : SLIP;
      pointers.set(event.pointerId, inFrame(event));
      frame.setPointerCapture(event.pointerId);
    };
    frame.onpointermove = (event) => {
      if (!pointers.has(event.pointerId)) return;
      const [from, apart] = grip();
      pointers.set(event.pointerId, inFrame(event));
      const [to, apartNow] = grip();
      travelled += Math.hypot(to[0] - from[0], to[1] - from[1]);
      if (apart > 0) this.zoomBy(apartNow / apart, fromMiddle(from));
      this.pan([to[0] - from[0], to[1] - from[1]]);
    };
    frame.onpointerup = frame.onpointercancel = (event) => pointers.delete(event.pointerId);
    frame.onclick = (event) => travelled < SLIP && onclick(inFrame(event));
    frame.addEventListener("wheel", (event) => {
      // The wheel alone scrolls the page. A pinch on a touchpad comes as small turns with Ctrl held.
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
      this.zoomBy(2 ** (-pixels / (Math.abs(pixels) < 50 ? 100 : 300)), fromMiddle(inFrame(event)));
    }, { passive: false });
  }
}
