// The space-time diagram: a line for each node, and a thread for each message. A long run is shown
// a window at a time.

import { byId, set, svg } from "./dom.js";
import { crossPath, kindClass, lossPath, nodeClasses, ringPath, xy } from "./marks.js";
import { countBelow, note } from "./run.js";
import { shortened } from "./words.js";
/** @import { Player } from "./player.js" */
/** @import { Flight, Run } from "./run.js" */

/** The most letters of an id, and of a label, down the side. */
const [ID_LETTERS, LABEL_LETTERS] = [5, 11];
const AXIS = 20;
const PIXELS_FOR_A_DELAY = 26;
const PIXELS_FOR_A_TIME = 130;
/** How near to a step a click must be, in pixels, to mean that very step. */
const SNAP = 10;
const MOST_ZIGZAGS = 8;
/** About the width of a letter. */
const LETTER = 7.6;
/** The least height of a row that has room for its name, and for a term or a phase above it and a lease below. */
const [NAMED_ROW, NOTED_ROW] = [13, 38];

/** The nodes in depth-first order, which keeps neighbours near and leaves a ring as it is. @param {Run} run */
function rowOrder(run) {
  /** @type {Set<number>} */
  const order = new Set();
  /** @param {number} node */
  function visit(node) {
    if (order.has(node)) return;
    order.add(node);
    run.ways[node].map((way) => way.peer).sort((a, b) => a - b).forEach(visit);
  }
  run.nodes.forEach((_, node) => visit(node));
  return [...order];
}

/** A stretch of the run, and where its moments and nodes fall. */
class Stretch {
  /** @param {Run} run @param {number} width @param {number} span @param {number} from */
  constructor(run, width, span, from) {
    this.run = run;
    this.order = rowOrder(run);
    this.rowOf = run.nodes.map((_, node) => this.order.indexOf(node));
    this.width = width;
    this.from = from;
    this.to = from + span;
    this.names = run.nodes.map(({ id, label }) => (label === null || label === id ? shortened(id, ID_LETTERS) : shortened(label, LABEL_LETTERS)));
    this.gutter = 6 + LETTER * Math.max(4, ...this.names.map((name) => name.length));
    this.unit = (width - this.gutter - 8) / span;
    const hasNotes = run.replay.leases.length > 0 || run.standings.some(note);
    this.row = Math.max(Math.min(34, 170 / run.nodes.length), Math.min(hasNotes ? NOTED_ROW : NAMED_ROW, 520 / run.nodes.length));
    /** Above the first row there is room for its name, however low the rows are. */
    this.top = Math.max(6, 0.75 * this.row);
    this.bottom = this.top + this.row * (run.nodes.length - 0.25);
    const [first, last] = [from, this.to].map((time) => countBelow(run.times, time));
    this.steps = Array.from({ length: last - first }, (_, index) => first + index);
  }

  /** @param {number} time */
  x(time) {
    return this.gutter + 6 + (time - this.from) * this.unit;
  }

  /** @param {number} node @param {number} below So many rows further down. */
  y(node, below = 0) {
    return this.top + (this.rowOf[node] + below) * this.row;
  }

  /** A message's line, and where that ends. @param {Flight} flight */
  thread({ from, way, leaves, ends, fate }) {
    const count = this.run.nodes.length;
    // Over the seam of a ring it leaves by one edge and comes in by the other.
    const wraps = this.run.replay.drawing.ring && Math.abs(way.peer - from) === count - 1;
    const rows = wraps ? Math.sign(from - way.peer) : this.rowOf[way.peer] - this.rowOf[from];
    // One that does not get through stops between two lines, just short of where it was going.
    const reach = fate === "delivered" ? 1 : 1 - 0.45 / Math.max(1, Math.abs(rows));
    /** @type {(share: number, pastSeam: boolean) => [number, number]} */
    const at = (share, pastSeam) => [
      this.x(leaves + ((ends - leaves) * share) / reach),
      pastSeam ? this.y(way.peer, rows * (share - 1)) : this.y(from, rows * share),
    ];
    const seam = wraps && reach > 0.5 ? `L${xy(at(0.5, false))}M${xy(at(0.5, true))}` : "";
    const end = at(reach, seam !== "");
    return { path: `M${xy(at(0, false))}${seam}L${xy(end)}`, end };
  }

  flights() {
    return this.run.flights.filter(({ leaves, ends }) => leaves < this.to && ends >= this.from);
  }

  threads() {
    const flights = this.flights();
    const lines = this.run.kinds.map((_, kind) => {
      const paths = flights.filter((flight) => flight.kind === kind).map((flight) => this.thread(flight).path);
      return svg("path", { class: `threads ${kindClass(kind)}`, d: paths.join("") });
    });
    const lost = flights.filter(({ fate }) => fate === "lost").map((flight) => lossPath(this.thread(flight).end, Math.min(3.5, this.row / 3)));
    const losses = svg("path", { class: "losses", d: lost.join("") });
    return svg("g", { class: flights.length > 1500 ? "packed" : flights.length > 400 ? "crowded" : "" }, [...lines, losses]);
  }

  /** Each node's line, drawn by the role that it has at the time. */
  spells() {
    const { standings, stepsOf, times } = this.run;
    /** @param {number | undefined} step */
    const look = (step) => {
      const standing = standings[step ?? -1];
      if (standing?.paused) return "paused";
      return standing && nodeClasses(standing) === "awake candidate" ? "candidate" : standing?.role;
    };
    /** @type {Map<string, string>} */
    const paths = new Map();
    /** @type {(role: string, node: number, begins: number, ends: number) => void} */
    const add = (role, node, begins, ends) => paths.set(role, (paths.get(role) ?? "") + this.bar(node, begins, ends, 0));
    stepsOf.forEach((own, node) => {
      const changes = own.filter((step, index) => look(step) !== look(own[index - 1]));
      changes.forEach((step, index) => {
        const [begins, ends] = [times[step], times[changes[index + 1]] ?? this.to];
        if (ends < this.from || begins > this.to) return;
        const role = look(step);
        const lapses = role === "leader" ? Math.min(ends, this.lapses(node, step, changes[index + 1])) : ends;
        add(role, node, begins, lapses);
        if (lapses < ends) add("lapsed", node, lapses, ends);
      });
    });
    for (const { kind, nodes, begins, ends } of this.run.outages) if (kind === "pause") add("paused", [...nodes][0], begins, ends);
    return [...paths].map(([role, d]) => svg("path", { class: `spell ${role}`, d }));
  }

  /** When a node that takes itself to lead over these steps ceases to. @param {number} node @param {number} first */
  lapses(node, first, after = this.run.steps.length) {
    for (let step = first; step < after; step++) if (this.run.lapse(node, step + 1)) return this.run.times[step];
    return Infinity;
  }

  /** A line along that of `node`, if any of it is in sight. @param {number} node @param {number} begins @param {number} ends @param {number} down */
  bar(node, begins, ends, down) {
    return ends < this.from || begins > this.to ? "" : `M${xy([this.x(begins), this.y(node) + down])}H${this.x(ends).toFixed(1)}`;
  }

  /** Behind the lines of the nodes that a partition cuts off, or that a cut parts. */
  partitions() {
    const blocks = this.run.outages.filter(({ kind }) => kind !== "pause").flatMap(({ nodes, begins, ends }) =>
      [...nodes].map((node) => this.bar(node, begins, ends, -this.row / 2)).filter(Boolean).map((top) => `${top}v${this.row}H${this.x(begins)}z`),
    );
    return svg("path", { class: "partition", d: blocks.join("") });
  }

  /** Behind the steps that repeat for ever. */
  cycle() {
    const begins = this.run.times[this.run.replay.cycle ?? -1];
    return svg("path", { class: "cycle", d: begins < this.to ? `M${this.x(begins)} 0V${this.bottom}H${this.x(this.run.end)}V0z` : "" });
  }

  /** Timers above each node's line, leases below it, and each term or phase where it begins. */
  spans() {
    const { run } = this;
    if (this.row < NAMED_ROW) return [];
    const offset = Math.min(7, this.row / 3);
    const timers = run.replay.timers.map(({ node, set, ended, fired }) => {
      const bar = fired || ended === null ? this.bar(node, run.times[set], run.times[ended ?? -1] ?? run.end, -offset) : "";
      return bar && fired ? `${bar}v${offset}` : bar;
    });
    /** @type {(text: string, kind: string, time: number, y: number) => SVGElement} */
    const caption = (text, kind, time, y) => svg("text", { class: `caption ${kind}`, x: this.x(Math.max(time, this.from)) + 3, y }, [text]);
    /** @type {SVGElement[]} */
    const notes = [];
    const leases = run.replay.leases.map((lease) => {
      const { node, token, won } = lease;
      const bar = this.bar(node, run.times[won], run.endOf(lease), offset);
      if (bar) notes.push(caption(`lease ${token}`, "lease", run.times[won], this.y(node) + offset + 8));
      return bar;
    });
    run.stepsOf.forEach((own, node) => {
      const changes = own.filter((step, index) => index === 0 || note(run.standings[step]) !== note(run.standings[own[index - 1]]));
      changes.forEach((step, index) => {
        const [begins, ends] = [run.times[step], run.times[changes[index + 1]] ?? Infinity];
        const text = note(run.standings[step]);
        const hasRoom = this.row >= NOTED_ROW / 2 && this.x(ends) - this.x(Math.max(begins, this.from)) > LETTER * text.length;
        if (text && begins < this.to && hasRoom) notes.push(caption(text, "note", begins, this.y(node) - offset - 4));
      });
    });
    return [
      svg("path", { class: "timers", d: timers.join("") }),
      svg("path", { class: "leases", d: leases.join("") }),
      svg("g", { class: "notes" }, notes),
    ];
  }

  /** The step whose dot is at a point, if one is. @param {number} x @param {number} y */
  stepAt(x, y) {
    const away = (/** @type {number} */ step) => Math.hypot(this.x(this.run.times[step]) - x, this.y(this.run.steps[step].node) - y);
    return this.steps.filter((step) => away(step) <= SNAP).sort((a, b) => away(a) - away(b))[0];
  }

  /** A dot for each step, a cross for each crash, and a zigzag where a silence was cut short. */
  marks() {
    const { steps, times, replay } = this.run;
    /** @type {(step: number) => [number, number]} */
    const at = (step) => [this.x(times[step]), this.y(steps[step].node)];
    const dots = this.steps.filter((step) => steps[step].cause !== "drop").map((step) => `M${xy(at(step))}h0`);
    const crashes = this.steps.filter((step) => steps[step].cause === "crash").map((step) => crossPath(at(step), 4.5));
    const zigzag = "l3 5-3 5".repeat(this.bottom / 10);
    const cuts = this.steps.filter((step) => replay.moments[step].cut).map((step) => `M${this.x(times[step] - 1.5)} 0${zigzag}`);
    const cause = this.steps.filter((step) => step === replay.failure?.step).map((step) => ringPath(at(step), 8));
    return [
      svg("path", { class: "culprits", d: cause.join("") }),
      svg("path", { class: "steps", "stroke-width": Math.min(3.5, this.row / 4), d: dots.join("") }),
      svg("path", { class: "crashes", d: crashes.join("") }),
      svg("path", { class: "cuts", d: cuts.length > MOST_ZIGZAGS ? "" : cuts.join("") }),
    ];
  }

  /** Names down the side, and along the foot the run's own time at some of the steps. */
  axes() {
    const every = Math.ceil(NAMED_ROW / this.row);
    const texts = this.names.flatMap((name, node) =>
      this.rowOf[node] % every ? [] : [svg("text", { class: "id", x: this.gutter - 4, y: this.y(node) }, [name])],
    );
    let [free, ticks, last] = [0, "", ""];
    for (const step of this.steps) {
      const x = this.x(this.run.times[step]);
      if (x < free || x > this.width - 90 || this.run.time(step) === last) continue;
      [free, last] = [x + PIXELS_FOR_A_TIME, this.run.time(step)];
      ticks += `M${x} 0V${this.bottom + AXIS - 4}`;
      texts.push(svg("text", { x: x + 4, y: this.bottom + AXIS / 2 }, [last]));
    }
    return svg("g", { class: "axis" }, [svg("path", { class: "grid", d: ticks }), ...texts]);
  }

  draw() {
    const lifelines = this.run.nodes.map((_, node) => `M${this.gutter} ${this.y(node)}H${this.width}`);
    const plot = { x: this.gutter, width: this.width - this.gutter, height: this.bottom };
    return [
      this.axes(),
      // An inner frame clips what runs out of the window.
      svg("svg", { ...plot, viewBox: `${this.gutter} 0 ${plot.width} ${plot.height}` }, [
        svg("path", { class: "lifelines", d: lifelines.join("") }),
        this.partitions(),
        this.cycle(),
        ...this.spells(),
        this.threads(),
        ...this.marks(),
        ...this.spans(),
      ]),
    ];
  }
}

/** Draws the diagram to fit its panel, and gives the function that keeps it up to date. @param {Player} player */
export function drawDiagram(player) {
  const { run } = player;
  const frame = byId("diagram");
  const width = Math.max(frame.clientWidth, 100);
  const span = Math.min(run.end, width / PIXELS_FOR_A_DELAY);
  const [band, own] = [svg("rect", { class: "band" }), svg("path", { class: "chosen-threads" })];
  /** The node whose threads stand out. @type {number | null | undefined} */
  let marked;

  function turnPage() {
    const stretch = new Stretch(run, width, span, Math.max(0, Math.min(player.clock - span / 4, run.end - span)));
    const parts = stretch.draw();
    parts[1].append(own);
    set(frame, { height: stretch.bottom + AXIS }).replaceChildren(...parts, band);
    marked = undefined;
    return stretch;
  }
  let stretch = turnPage();

  frame.onclick = ({ clientX, clientY }) => {
    const { left, top } = frame.getBoundingClientRect();
    const [x, y] = [clientX - left, clientY - top];
    const step = stretch.stepAt(x, y);
    const time = stretch.from + (x - stretch.x(stretch.from)) / stretch.unit;
    player.choose(run.steps[step]?.node ?? stretch.order[Math.round((y - stretch.top) / stretch.row)] ?? player.chosen);
    if (step !== undefined) player.seek(step + 1);
    else if (x > stretch.gutter) player.seek(countBelow(run.times, time));
  };

  return () => {
    const { clock, chosen } = player;
    if (clock < stretch.from || clock > stretch.to) stretch = turnPage();
    byId("future").style.transform = `translateX(${stretch.x(clock)}px)`;
    if (chosen === marked) return;
    marked = chosen;
    const flights = stretch.flights().filter(({ from, way }) => from === chosen || way.peer === chosen);
    set(own, { d: flights.map((flight) => stretch.thread(flight).path).join("") });
    set(band, { y: stretch.y(chosen ?? 0) - stretch.row / 2, width, height: chosen === null ? 0 : Math.max(stretch.row, 2) });
  };
}
