// The steps worth going to, and their marks on the slider.

import { byId, html, set, svg } from "./dom.js";
import { capitalised } from "./words.js";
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
  lost: "M4 8a4 4 0 1 0 0-.01M4 12l8-8",
  duplicate: "M3 7h6v6H3zM6 4h6v6",
  lead: "M2 13V4l3.5 4L8 3l2.5 5L14 4v9z",
  "step-down": "M8 2v11M4 9l4 4 4-4",
};
const ENDINGS = {
  partition: "The partition has healed",
  cut: "The cut has healed",
  pause: "The pause is over",
  slow: "Messages are held up no longer",
};
/** These have a row of their own, since they closely follow the faults that cause them. */
const OF_LEADERS = ["lead", "step-down"];
/** In pixels, as in the style sheet. A finger needs that much. */
const LANDMARK_WIDTH = 24;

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
    const turn = run.turn(step);
    const { term } = run.standings[step];
    const deed = turn === "lead" ? `now leads${term === null ? "" : `, in term ${term}`}` : "steps down";
    if (turn) found.push({ kind: turn, step, words: `Node ${run.name(node)} ${deed}` });
  });
  for (const { kind, first, after, words } of run.outages) {
    found.push({ kind: "partition", step: first, words: capitalised(words) });
    found.push({ kind: "heal", step: after, words: ENDINGS[kind] });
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
  const rows = [...new Set(landmarks.map(({ kind }) => OF_LEADERS.includes(kind)))];
  const rowOf = (/** @type {Landmark} */ { kind }) => rows.indexOf(OF_LEADERS.includes(kind));
  /** @type {Landmark[]} */
  const shown = [];
  for (const landmark of landmarks) {
    const isInTheWay = (/** @type {Landmark} */ other) => rowOf(other) === rowOf(landmark) && Math.abs(other.step - landmark.step) < gap;
    if (!shown.some(isInTheWay)) shown.push(landmark);
  }
  const buttons = shown.sort((a, b) => a.step - b.step).map((landmark) => {
    const { kind, step, words } = landmark;
    const title = `Step ${step + 1}: ${words}`;
    const shape = svg("svg", { viewBox: "0 0 16 16" }, [svg("path", { class: "landmark", d: LANDMARKS[kind] })]);
    const style = `left: ${(100 * (step + 1)) / steps}%; --row: ${rowOf(landmark)}`;
    const button = html("button", { title, "aria-label": title, "data-kind": kind, style }, [shape]);
    button.onclick = () => player.seek(step + 1);
    return button;
  });
  set(byId("landmarks"), { style: `--rows: ${rows.length}` }).replaceChildren(...buttons);
}
