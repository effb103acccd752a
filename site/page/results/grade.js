// A grade: its points, each cause of failure, and its trials. `docs/json.md` describes the data.

import { button, html, withCode } from "../dom.js";

/**
 * @typedef {{node: number, cause: string, effects: string[]}} Step
 * @typedef {{topology: string, schedule: {steps: Step[]} | null}} Smallest
 * @typedef {{violations: string[], trials: string[], notes: string[], stderr: string, smallest: Smallest | null, page: string | null}} Feedback
 * @typedef {{name: string, verdict: string, points: number, out_of: number, violations: string[]}} Trial
 * @typedef {{assignment: string, passed: boolean, points: number, out_of: number, trials: Trial[], feedback: Feedback[]}} Grade
 */

const MOST_STEPS_SHOWN = 40;

/** @param {Grade} grade @param {(commandLine: string) => void} watch */
export function gradeView({ assignment, passed, points, out_of: outOf, trials, feedback }, watch) {
  const heading = `${passed ? "✓ Passed" : "✗ Failed"} as ${assignment}: ${points} of ${outOf} points`;
  const header = html("tr", {}, ["Trial", "Points", "Verdict"].map((title) => html("th", {}, [title])));
  const rows = trials.map((trial) =>
    html("tr", {}, [
      html("td", {}, [trial.name]),
      html("td", {}, [`${trial.points}/${trial.out_of}`]),
      html("td", { class: trial.violations.length > 0 ? "bad" : "good" }, [trial.verdict]),
    ]),
  );
  // After a failure, its causes matter more than the list.
  const list = html("details", passed ? { open: "" } : {}, [html("summary", {}, [`The ${trials.length} trials`]), html("table", {}, [header, ...rows])]);
  const marks = html("section", { class: "panel" }, [html("h2", { class: passed ? "good" : "bad" }, [heading]), list]);
  return [marks, ...feedback.map((each, index) => causeView(each, index + 1, watch))];
}

/** @param {Feedback} feedback @param {number} number @param {(commandLine: string) => void} watch */
function causeView({ violations, trials, notes, stderr, smallest, page }, number, watch) {
  const others = trials.length > 1 ? ` and ${trials.length - 1} more` : "";
  const steps = smallest?.schedule?.steps ?? [];
  const shown = steps.slice(-MOST_STEPS_SHOWN);
  const tell = (/** @type {Step} */ { node, cause, effects }) => html("li", {}, [`Node ${node} ${cause}${effects.length > 0 ? ": " : ""}${effects.join("; ")}`]);
  const parts = [
    html("h3", {}, [`Cause ${number}, in “${trials[0]}”${others}`]),
    ...violations.map((words) => html("p", { class: "bad" }, withCode(words))),
    ...notes.map((words) => html("p", {}, withCode(words))),
    stderr && html("pre", {}, [stderr]),
    shown.length > 0 && html("p", { class: "quiet" }, [`The smallest run that was found to show it, on ${smallest?.topology}:`]),
    shown.length > 0 && html("ol", { start: steps.length - shown.length + 1 }, shown.map(tell)),
    page && button(["Watch it"], () => watch(page)),
  ];
  return html("section", { class: "panel" }, parts.filter((part) => part instanceof Node));
}
