// A recorded run, indexed so that any moment of it can be looked up at once.

import { figure, jsonFields, shortened } from "./words.js";
/** @import { Message, Replay, Standing } from "./types.js" */

/** @typedef {{link: number, forward: boolean, peer: number}} Way Where a port leads. */

/**
 * @typedef {object} Flight
 * @property {Message} message
 * @property {number} kind
 * @property {number} from
 * @property {Way} way
 * @property {"delivered" | "lost" | "undelivered"} fate
 * @property {number} until The step that receives it, if one does, or else infinity.
 * @property {number} leaves
 * @property {number} ends When it has gone as far as it will.
 * @property {number} reach The share of its link that it covers.
 */

const LONGEST_FIELDS = 40;

/** @type {Standing} */
const ASLEEP = {
  role: "asleep", paused: false, part: null, group: null, term: null, leader: null, name: null,
  parent: null, branch: null, drinks: [], things: [],
};

/**
 * How many of the rising `values` lie below `limit`.
 * @param {number[]} values @param {number} limit
 */
export function countBelow(values, limit) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class Run {
  /** @param {Replay} replay @param {string[]} kinds */
  constructor(replay, kinds) {
    this.replay = replay;
    this.kinds = kinds;
    this.nodes = replay.drawing.nodes;
    this.steps = replay.steps;
    /** When each step is shown, in typical message delays. */
    this.times = replay.moments.map((moment) => moment.at);
    /** The run's own time at each step. */
    this.ticks = replay.moments.map((moment) => Number(moment.time));
    /** The tail lets the last messages fly, where they never arrive. */
    this.end = (this.times.at(-1) ?? 0) + 0.6;

    /** @type {Way[][]} */
    this.ways = this.nodes.map(() => []);
    replay.drawing.links.forEach(({ nodes: [a, b], ports }, link) => {
      this.ways[a][ports[0]] = { link, forward: true, peer: b };
      this.ways[b][ports[1]] = { link, forward: false, peer: a };
    });
    /** @type {number[][]} */
    this.stepsOf = this.nodes.map(() => []);
    this.steps.forEach((step, index) => this.stepsOf[step.node].push(index));
    const latest = this.nodes.map(() => ASLEEP);
    /** How each step leaves its node. */
    this.standings = this.steps.map(({ node, standing }) => (latest[node] = standing ?? latest[node]));
    this.hasWords = this.steps.some((step) => step.words.length > 0);
    this.partitions = replay.partitions.map(({ side, from, until }) => {
      const [first, after] = [from, until].map((time) => countBelow(this.ticks, Number(time)));
      return { side: new Set(side), first, after, begins: this.shownAt(from), ends: this.shownAt(until) };
    });

    const arrivals = new Map(this.steps.map((step, index) => [step.message, index]));
    this.flights = replay.messages.map((message, index) => this.flight(message, arrivals.get(index)));
    /** @type {Flight[][]} */
    this.sentIn = this.steps.map(() => []);
    for (const flight of this.flights) this.sentIn[flight.message.sent].push(flight);
    /** For each kind, the step that sent each message. @type {number[][]} */
    this.sendings = kinds.map(() => []);
    for (const { kind, message } of this.sentIn.flat()) if (!message.copy) this.sendings[kind].push(message.sent);
  }

  /** @param {Message} message @param {number | undefined} arrival @returns {Flight} */
  flight(message, arrival) {
    const from = this.steps[message.sent].node;
    const way = this.ways[from][message.port];
    const leaves = this.times[message.sent];
    const known = { message, kind: this.kinds.indexOf(message.kind), from, way, leaves, until: Infinity };
    if (arrival !== undefined && this.steps[arrival].cause === "drop") {
      return { ...known, fate: "lost", ends: this.times[arrival], reach: 1 };
    }
    if (arrival !== undefined) {
      return { ...known, fate: "delivered", until: arrival, ends: this.times[arrival], reach: 1 };
    }
    if (message.lost) return { ...known, fate: "lost", ends: leaves + 0.5, reach: 0.5 };
    return { ...known, fate: "undelivered", ends: this.end, reach: 0.6 };
  }

  /** The page's time for one of the run's own. @param {string} time */
  shownAt(time) {
    const { ticks, times } = this;
    const next = countBelow(ticks, Number(time));
    if (next === 0 || next === ticks.length) return next === 0 ? 0 : this.end;
    const share = (Number(time) - ticks[next - 1]) / (ticks[next] - ticks[next - 1]);
    return times[next - 1] + share * (times[next] - times[next - 1]);
  }

  /** The steps of `node` among the first `count`. @param {number} node @param {number} count */
  history(node, count) {
    return this.stepsOf[node].slice(0, countBelow(this.stepsOf[node], count));
  }

  /** How they leave it. @param {number} node @param {number} count @returns {Standing} */
  standing(node, count) {
    return this.standings[this.stepsOf[node][countBelow(this.stepsOf[node], count) - 1]] ?? ASLEEP;
  }

  /** How many messages of `kind` the first `count` steps sent. @param {string} kind @param {number} count */
  sent(kind, count) {
    return countBelow(this.sendings[this.kinds.indexOf(kind)] ?? [], count);
  }

  /** The run's own time at a step, in words. @param {number} step */
  time(step) {
    return this.timeInWords(this.ticks[step] ?? 0);
  }

  /** @param {number} time */
  timeInWords(time) {
    return this.replay.synchronous ? `tick ${figure(time)}` : `${figure(time / 1e6)} ms`;
  }

  /** @param {number} node */
  name(node) {
    const { id, label } = this.nodes[node];
    return label === null || label === id ? id : `${id} (${label})`;
  }

  /** A message in a word or two. Without words for its steps, a protocol has only `Debug`. @param {Message} message */
  caption({ kind, value, text }) {
    if (value !== null) return `${kind} ${value}`;
    if (this.replay.mirrored) return kind;
    const fields = jsonFields(text);
    if (fields.length === 0) return this.hasWords ? kind : text || kind;
    // A program cannot say which field matters most. A lone one needs no name.
    const rest = fields.filter(([name]) => name !== "kind");
    const said = rest.length === 1 ? rest[0][1] : rest.map((field) => field.join("=")).join(" ");
    return `${kind} ${shortened(said, LONGEST_FIELDS)}`.trim();
  }
}
