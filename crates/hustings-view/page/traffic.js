// The messages in flight.

import { set, svg } from "./dom.js";
import { Room } from "./labels.js";
import { kindClass, lossPath, markPath, ringPath, xy } from "./marks.js";
import { shortened } from "./words.js";
/** @import { Geometry } from "./geometry.js" */
/** @import { Player } from "./player.js" */
/** @import { Flight } from "./run.js" */

/** With more in sight, messages go without their captions, and then without their shapes and tails. */
const [MOST_CAPTIONS, MOST_SHAPES] = [24, 200];
/** How long the mark of a lost message stays, in message delays. */
const LOSS_STAYS = 1.5;

export class Traffic {
  losses = svg("path", { class: "losses" });
  next = svg("path", { class: "next" });
  captions = svg("g", { class: "captions" });

  /** @param {Player} player */
  constructor(player) {
    this.player = player;
    this.marks = player.run.kinds.map((_, kind) => svg("path", { class: `mark ${kindClass(kind)}` }));
    this.tails = player.run.kinds.map((_, kind) => svg("path", { class: `tails ${kindClass(kind)}` }));
    this.layer = svg("svg", {}, [...this.tails, ...this.marks, this.losses, this.next, this.captions]);
  }

  /** @param {Geometry} geometry @param {Room} taken */
  show(geometry, taken) {
    const { run, count, clock, playing } = this.player;
    const size = Math.max(2, Math.min(5, geometry.radius * 0.5));
    /** @param {Flight} flight @param {number} behind In pixels. */
    const place = ({ way, leaves, ends, reach }, behind = 0) =>
      geometry.along(way, reach * (clock < ends ? (clock - leaves) / (ends - leaves) : 1), behind);

    const abroad = run.flights
      .filter(({ message, until, fate, ends }) => message.sent < count && count <= until && (fate !== "lost" || clock < ends + LOSS_STAYS))
      .map((flight) => ({ flight, at: place(flight), fallen: flight.fate === "lost" && clock >= flight.ends }))
      .filter(({ at }) => geometry.shows(at));
    const flying = abroad.filter(({ fallen }) => !fallen);
    const isCrowd = flying.length > MOST_SHAPES;
    this.layer.classList.toggle("crowd", isCrowd);
    this.marks.forEach((mark, kind) => {
      const ofKind = flying.filter(({ flight }) => flight.kind === kind);
      set(mark, { d: ofKind.map(({ at }) => (isCrowd ? `M${xy([at[0] - 1.5, at[1] - 1.5])}h3v3h-3z` : markPath(kind, at, size))).join("") });
      // A tail shows which way a message goes, even when all stands still.
      set(this.tails[kind], { d: isCrowd ? "" : ofKind.map(({ flight, at }) => `M${xy(at)}L${xy(place(flight, 4 * size))}`).join("") });
    });
    set(this.losses, { d: abroad.flatMap(({ at, fallen }) => (fallen ? lossPath(at, size) : [])).join("") });
    const next = playing ? undefined : flying.find(({ flight }) => flight.until === count);
    set(this.next, { d: next ? ringPath(next.at, size + 5) : "" });

    const room = new Room(geometry, taken);
    const captioned = geometry.radius < 9 ? [] : flying.length > MOST_CAPTIONS ? [] : flying;
    for (const { at } of captioned) room.take([...at, 2 * size, 2 * size]);
    const captions = [...new Set([next ?? [], captioned].flat())].flatMap(({ flight, at }) => {
      const text = shortened(run.caption(flight.message).replace(/ [{}]|[:,](?= )/g, ""), 26);
      return room.write(text, kindClass(flight.kind), at, [size + 4, size + 12, size + 20], { bold: true })?.element ?? [];
    });
    this.captions.replaceChildren(...captions);
  }
}
