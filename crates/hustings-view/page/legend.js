// The keys to the two pictures. Each explains only the shapes that this run has need of.

import { colourStyle } from "./colours.js";
import { byId, html, set, svg } from "./dom.js";
import { crossPath, lossPath, markPath, nodeClasses, nodeShape, ringPath, thingPath } from "./marks.js";
/** @import { Run } from "./run.js" */

/** @typedef {[meaning: string, shape: Element, needed?: boolean]} Key */

const LAPSED = "still takes itself to lead";

/** @param {string} classes @param {string} d */
const keyPath = (classes, d) => svg("path", { class: classes, d });

/** @param {string} id @param {Key[]} keys */
function showKeys(id, keys) {
  const frame = { width: 22, height: 22, viewBox: "-11 -11 22 22" };
  const needed = keys.filter(([, , isNeeded = true]) => isNeeded);
  byId(id).append(...needed.map(([meaning, shape]) => html("li", {}, [svg("svg", frame, [shape]), meaning])));
}

/** @param {Run} run */
export function showLegends(run) {
  const { failure, timers, leases, cycle, moments } = run.replay;
  const standings = [...new Set([...run.replay.first, ...run.standings])];
  /** @type {Map<string, string>} */
  const looks = new Map([["asleep", "asleep"]]);
  for (const standing of standings) {
    const classes = nodeClasses(standing);
    const isPlaying = standing.role === "awake" && classes !== "awake";
    const meaning = standing.paused ? "paused" : !isPlaying ? standing.role : classes.includes("out") ? "out of the running" : "candidate";
    looks.set(meaning, standing.paused ? "paused" : classes);
  }
  const leads = run.steps.flatMap((_, step) => (run.turn(step) === "lead" ? [step + 1] : []));
  const hasLapsed = (/** @type {number} */ count) => run.nodes.some((_, node) => run.standing(node, count).role === "lapsed");
  const lapses = (leases.length > 0 || leads.length > 1) && [...leads, run.steps.length].some(hasLapsed);
  if (lapses) looks.set(LAPSED, "lapsed");
  if (run.outages.some(({ kind }) => kind === "pause")) looks.set("paused", "paused");
  const states = new Set(run.replay.linkChanges.map(({ state }) => state));
  const isCut = run.outages.some(({ kind }) => kind === "partition" || kind === "cut");
  // The two look alike.
  if (looks.has("thinking")) looks.delete("awake");
  const things = new Set(standings.flatMap((standing) => standing.things.map(([, thing]) => thing)));
  const hasLosses = run.flights.some((flight) => flight.fate === "lost");
  const grouped = set(nodeShape("awake", 5.5), { style: colourStyle(0) });

  showKeys("legend", [
    ...[...looks].map(([meaning, classes]) => /** @type {Key} */ ([meaning, nodeShape(classes, 5.5)])),
    ["a colour for each group", grouped, standings.some(({ group }) => group !== null)],
    ...[...things].map((thing) => /** @type {Key} */ ([thing, keyPath("things", thingPath(thing, [0, 0]))])),
    ["in use", keyPath("in-use", "M-7 0H7"), looks.has("eating") || looks.has("drinking")],
    ["directed", keyPath("directions", "M-9 0H9M-2-3 3 0-2 3z"), states.has("directed")],
    ["rejected", keyPath("unused", "M-9 0H9"), states.has("rejected")],
    ["pruned", keyPath("unused", "M-9 0H9"), states.has("pruned")],
    ["branch", keyPath("sapling branch", "M-9 0H9"), states.has("branch")],
    ["parent for now", keyPath("sapling parent", "M-7 0H9"), standings.some(({ branch }) => branch !== null)],
    ["to the parent", keyPath("tree", "M-9 0H9M-2-3 2 0-2 3z"), standings.some(({ parent }) => parent !== null)],
    ["arrives next", svg("g", { class: "quiet" }, [keyPath("next", ringPath([0, 0], 8)), keyPath("mark", markPath(0, [0, 0], 3.5))]), run.flights.length > 0],
    ["lost", keyPath("losses", lossPath([0, 0], 4)), hasLosses],
    ["cut off", keyPath("severed", "M-9 0H9"), isCut],
    ["concerned in the failure", keyPath("culprits", ringPath([0, 0], 7)), Boolean(failure?.nodes.length)],
  ]);
  showKeys("diagram-legend", [
    ["candidate", keyPath("spell candidate", "M-9 0H9"), looks.has("candidate")],
    ["leads", keyPath("spell leader", "M-9 0H9"), looks.has("leader")],
    [LAPSED, keyPath("spell lapsed", "M-9 0H9"), lapses],
    ["decided", keyPath("spell decided", "M-9 0H9"), looks.has("decided")],
    ["hungry", keyPath("spell hungry", "M-9 0H9"), looks.has("hungry")],
    ["eats", keyPath("spell eating", "M-9 0H9"), looks.has("eating")],
    ["drinks", keyPath("spell drinking", "M-9 0H9"), looks.has("drinking")],
    ["paused", keyPath("spell paused", "M-9 0H9"), looks.has("paused")],
    ["a timer, until it runs out", keyPath("timers", "M-9-2H6v5"), timers.some(({ fired }) => fired)],
    ["lease", keyPath("leases", "M-9 0H9"), leases.length > 0],
    ["cut off", keyPath("partition", "M-9-6H9V6H-9z"), isCut],
    ["a lost message", keyPath("losses", lossPath([0, 0], 4)), hasLosses],
    ["a crash", keyPath("crashes", crossPath([0, 0], 4)), looks.has("crashed")],
    ["repeats for ever", keyPath("cycle", "M-9-6H9V6H-9z"), cycle !== null],
    ["a silence, cut short", keyPath("cuts", "M-1-10l3 5-3 5 3 5-3 5"), moments.some(({ cut }) => cut)],
  ]);
}
