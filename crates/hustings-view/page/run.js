// A recorded run, indexed so that any moment of it can be looked up at once.

import { figure } from "./words.js";
/** @import { Message, Replay, Step } from "./types.js" */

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

    const arrivals = new Map(this.steps.map((step, index) => [step.message, index]));
    this.flights = replay.messages.map((message, index) => this.flight(message, arrivals.get(index)));
    /** @type {Flight[][]} */
    this.sentIn = this.steps.map(() => []);
    for (const flight of this.flights) this.sentIn[flight.message.sent].push(flight);
    /** For each kind, the step that sent each message. @type {number[][]} */
    this.sendings = kinds.map(() => []);
    for (const { kind, message } of this.sentIn.flat()) this.sendings[kind].push(message.sent);
  }

  /** @param {Message} message @param {number | undefined} arrival @returns {Flight} */
  flight(message, arrival) {
    const from = this.steps[message.sent].node;
    const way = this.ways[from][message.port];
    const leaves = this.times[message.sent];
    const known = { message, kind: this.kinds.indexOf(message.kind), from, way, leaves, until: Infinity };
    if (arrival !== undefined) {
      return { ...known, fate: "delivered", until: arrival, ends: this.times[arrival], reach: 1 };
    }
    if (message.lost) return { ...known, fate: "lost", ends: leaves + 0.5, reach: 0.5 };
    // A crashed node says nothing of what reaches it, so the time is a guess.
    const last = this.stepsOf[way.peer].at(-1);
    if (last !== undefined && this.steps[last].cause === "crash") {
      return { ...known, fate: "lost", ends: Math.max(leaves + 0.5, this.times[last]), reach: 0.85 };
    }
    return { ...known, fate: "undelivered", ends: this.end, reach: 0.6 };
  }

  /** The steps of `node` among the first `count`. @param {number} node @param {number} count */
  history(node, count) {
    return this.stepsOf[node].slice(0, countBelow(this.stepsOf[node], count));
  }

  /** The last of those. @param {number} node @param {number} count @returns {Step | undefined} */
  latest(node, count) {
    return this.steps[this.stepsOf[node][countBelow(this.stepsOf[node], count) - 1]];
  }

  /** How many messages of `kind` the first `count` steps sent. @param {string} kind @param {number} count */
  sent(kind, count) {
    return countBelow(this.sendings[this.kinds.indexOf(kind)] ?? [], count);
  }

  /** The run's own time at a step. @param {number} step */
  time(step) {
    const time = Number(this.replay.moments[step]?.time ?? 0);
    return this.replay.synchronous ? `tick ${figure(time)}` : `${figure(time / 1e6)} ms`;
  }

  /** @param {number} node */
  name(node) {
    const { id, label } = this.nodes[node];
    return label === null ? id : `${id} (${label})`;
  }
}
