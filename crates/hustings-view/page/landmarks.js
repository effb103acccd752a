// The steps worth going to, and their marks on the slider.

import { byId, html, svg } from "./dom.js";
import { listed } from "./words.js";
/** @import { Player } from "./player.js" */
/** @import { Run } from "./run.js" */

/** The shape of each kind. Where two fall on one spot, the earlier kind is shown. */
const LANDMARKS = {
  cycle: "M12.5 5.5A5 5 0 1 0 13 8M13 2v4H9",
  cause: "M8 14 2 3h12z",
  crash: "M3 3l10 10M13 3 3 13",
  restart: "M8 14V3M4 7l4-4 4 4",
  partition: "M1 8h4M11 8h4M10 2 6 14",
  heal: "M1 8h14",
  pause: "M6 3v10M10 3v10",
  resume: "M5 3v10l8-5z",
  overtake: "M3 4l4 4-4 4M9 4l4 4-4 4",
  lost: "M5 6l6 6M11 6l-6 6",
  duplicate: "M3 7h6v6H3zM6 4h6v6",
};
const LANDMARK_WIDTH = 12;

/** @typedef {{kind: keyof typeof LANDMARKS, step: number, words: string}} Landmark */

/** The steps at which a message arrives before one that was sent ahead of it. @param {Run} run */
function overtakings(run) {
  /** For each direction of each link, when the slowest message so far arrives. @type {Map<object, number>} */
  const slowest = new Map();
  return run.flights.flatMap(({ way, until, fate, message }) => {
    if (fate === "lost" || message.copy) return [];
    const before = slowest.get(way) ?? -1;
    slowest.set(way, Math.max(before, until));
    return until < before ? [until] : [];
  });
}

/** @param {Run} run @returns {Landmark[]} In the order of their kinds. */
export function findLandmarks(run) {
  const { failure, cycle } = run.replay;
  /** @type {Landmark[]} */
  const found = [];
  if (failure) found.push({ kind: "cause", step: failure.step, words: failure.why });
  if (cycle !== null) found.push({ kind: "cycle", step: cycle, words: "From here on, the steps repeat for ever" });
  const verbs = { crash: "crashes", restart: "restarts", pause: "is paused", resume: "resumes" };
  run.steps.forEach(({ cause, node }, step) => {
    if (cause === "drop") found.push({ kind: "lost", step, words: `A message to node ${run.name(node)} is lost` });
    if (cause === "crash" || cause === "restart" || cause === "pause" || cause === "resume") {
      found.push({ kind: cause, step, words: `Node ${run.name(node)} ${verbs[cause]}` });
    }
  });
  for (const { side, first, after } of run.partitions) {
    const names = `${side.size === 1 ? "node" : "nodes"} ${listed([...side].map((node) => run.name(node)))}`;
    found.push({ kind: "partition", step: first, words: `A partition has cut off ${names}` });
    found.push({ kind: "heal", step: after, words: `The partition that cut off ${names} has healed` });
  }
  for (const step of overtakings(run)) found.push({ kind: "overtake", step, words: "This message has overtaken an earlier one" });
  for (const { message, way } of run.flights) {
    const words = `A message to node ${run.name(way.peer)} is ${message.copy ? "duplicated" : "lost"}`;
    if (message.lost || message.copy) found.push({ kind: message.copy ? "duplicate" : "lost", step: message.sent, words });
  }
  const kinds = Object.keys(LANDMARKS);
  return found.filter(({ step }) => step < run.steps.length).sort((a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind));
}

/** Puts as many on the slider as have room. @param {Player} player @param {Landmark[]} landmarks */
export function drawLandmarks(player, landmarks) {
  const steps = player.run.steps.length;
  const gap = (LANDMARK_WIDTH * steps) / byId("scrub").clientWidth;
  /** @type {Landmark[]} */
  const shown = [];
  for (const landmark of landmarks) {
    if (shown.every(({ step }) => Math.abs(step - landmark.step) >= gap)) shown.push(landmark);
  }
  const buttons = shown.sort((a, b) => a.step - b.step).map(({ kind, step, words }) => {
    const title = `Step ${step + 1}: ${words}`;
    const shape = svg("svg", { viewBox: "0 0 16 16" }, [svg("path", { class: "landmark", d: LANDMARKS[kind] })]);
    const button = html("button", { title, "aria-label": title, "data-kind": kind, style: `left: ${(100 * (step + 1)) / steps}%` }, [shape]);
    button.onclick = () => player.seek(step + 1);
    return button;
  });
  byId("landmarks").replaceChildren(...buttons);
}
