// A recorded run, indexed so that any moment of it can be looked up at once.

import { groupStyles } from "./colours.js";
import { distinctFigures, figure, jsonFields, shortened } from "./words.js";
/** @import { Lease, Message, Replay, Standing } from "./types.js" */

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

/** What is written beside a node: its term, or else its phase, round or level. @param {Standing} standing */
export function note({ term, stage }) {
  return term === null ? (stage?.join(" ") ?? "") : `term ${term}`;
}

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
    const latest = [...replay.first];
    /** How each step leaves its node. */
    this.standings = this.steps.map(({ node, standing }) => (latest[node] = standing ?? latest[node]));
    this.hasWords = this.steps.some((step) => step.words.length > 0);
    /** @type {string[]} */
    this.groupStyles = groupStyles(this);
    this.weights = replay.weighted ? distinctFigures(replay.drawing.links.map(({ weight }) => weight)) : [];
    this.outages = replay.outages.map((outage) => {
      const [begins, ends] = outage.times?.map((time) => this.shownAt(time)) ?? [this.times[outage.first], this.times[outage.after] ?? this.end];
      return { ...outage, nodes: new Set(outage.nodes), begins, ends };
    });
    /** What each end of a link has been to its node. */
    this.linkHistories = Array.from(
      Map.groupBy(replay.linkChanges, ({ step, port }) => this.ways[this.steps[step].node][port]),
      ([way, changes]) => ({ way, node: this.steps[changes[0].step].node, changes, steps: changes.map(({ step }) => step) }),
    );
    let highest = -Infinity;
    /** After each step, the highest term that has had a leader. */
    this.ledTerms = this.standings.map(({ role, term }) => (highest = role === "leader" && term !== null ? Math.max(highest, Number(term)) : highest));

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

  /** How they leave it, by its own account. @param {number} node @param {number} count */
  account(node, count) {
    return this.standings[this.stepsOf[node][countBelow(this.stepsOf[node], count) - 1]] ?? this.replay.first[node];
  }

  /** How it stands then, with what it cannot know: that it is paused, or leads no more. @param {number} node @param {number} count @returns {Standing} */
  standing(node, count) {
    let standing = this.account(node, count);
    if (this.outagesAt(count).some(({ kind, nodes }) => kind === "pause" && nodes.has(node))) standing = { ...standing, paused: true };
    return standing.role === "leader" && this.lapse(node, count) ? { ...standing, role: "lapsed" } : standing;
  }

  /** Why a node that takes itself to lead does not, if so. @param {number} node @param {number} count */
  lapse(node, count) {
    const hasLeased = this.replay.leases.some((lease) => lease.node === node && lease.won < count);
    if (hasLeased) return this.lease(node, count) ? null : "its lease has run out";
    return Number(this.account(node, count).term ?? Infinity) < this.ledTerms[count - 1] ? "a later term has a leader" : null;
  }

  /** The lease that it holds then. @param {number} node @param {number} count */
  lease(node, count) {
    const now = this.ticks[count - 1];
    return this.replay.leases.findLast((it) => it.node === node && it.won < count && count <= (it.lost ?? Infinity) && now < Number(it.until));
  }

  /** The page's time at which a lease ends. @param {Lease} lease */
  endOf({ until, lost }) {
    return Math.min(this.shownAt(until), this.times[lost ?? -1] ?? Infinity);
  }

  /** Whether a step makes its node a leader, or has it step down. @param {number} step @returns {"lead" | "step-down" | null} */
  turn(step) {
    const [before, after] = [this.account(this.steps[step].node, step), this.standings[step]];
    if (after.role === "leader") return before.role !== "leader" || before.term !== after.term ? "lead" : null;
    return before.role === "leader" && after.role !== "crashed" ? "step-down" : null;
  }

  /** @param {number} count */
  outagesAt(count) {
    return this.outages.filter(({ first, after }) => first < count && count <= after);
  }

  /** The ends of links of which the first `count` steps have said something, and the last that they said. @param {number} count */
  linkStates(count) {
    return this.linkHistories.flatMap(({ node, way, changes, steps }) => {
      const change = changes[countBelow(steps, count) - 1];
      return change ? [{ node, way, ...change }] : [];
    });
  }

  /** The colour of a node's group. @param {Standing} standing @returns {string} */
  styleOf({ group }) {
    return this.groupStyles[group ?? -1] ?? "";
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
