// What a check or a sweep found, in the command's own words.

import { html } from "../dom.js";
/** @import { Outcome } from "../../worker/types.js" */

/** @type {Record<string, [string, string]>} */
const CHECKS = {
  ok: ["good", "✓ Every run that the check covers keeps the promises"],
  violated: ["bad", "✗ The check found a run that goes wrong"],
  incomplete: ["quiet", "The check found nothing, but could not try everything"],
};

/** @param {{runs: number, failures: unknown[]}} summary @param {boolean} isOk @returns {[string, string]} */
function sweepHeading({ runs, failures }, isOk) {
  const all = runs.toLocaleString();
  const wrong = `${failures.length.toLocaleString()} of ${all} runs went wrong`;
  if (!isOk) return ["bad", `✗ ${wrong}`];
  return ["good", failures.length === 0 ? `✓ All ${all} runs were verified` : `✓ ${wrong}, which is no more than the algorithm is allowed`];
}

/** @param {string} action @param {Outcome} outcome @param {boolean} hasReplay Then that tells it better, and needs the room. */
export function verdictView(action, { result, output, isOk }, hasReplay) {
  const [tone, heading] = action === "check" ? CHECKS[result.verdict] : sweepHeading(result, isOk);
  // Notes, and a program's own prints, may come before the report.
  const lines = output.trimEnd().split("\n");
  const [title, ...rest] = lines.slice(Math.max(0, lines.findLastIndex((line) => line.startsWith(`${result.algorithm} on `))));
  const report = html("details", hasReplay ? {} : { open: "" }, [html("summary", {}, [title]), html("pre", {}, [rest.join("\n")])]);
  return html("section", { class: "panel" }, [html("h2", { class: tone }, [heading]), report]);
}
