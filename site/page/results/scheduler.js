// The choices of a reader who is the scheduler.

import { button, byId, html } from "../dom.js";

/**
 * @typedef {{event: string, node: string, from: string | null, what: string}} Choice
 * @typedef {{report: {verdict: string}, choices: Choice[]}} Position
 */

/** @param {Choice} choice */
function describe({ event, node, from, what }) {
  if (event === "start") return [`${node} starts`];
  if (event === "timeout") return [`${node} times out`, ...(what ? [" on ", html("code", {}, [what])] : [])];
  return [`${from} → ${node} `, html("code", {}, [what]), event === "drop" ? " is missed" : ""];
}

/**
 * Says whether the run has yet to come to a verdict.
 * @param {Position | null} position None if the last step ended in an error.
 * @param {number[]} picks The steps so far.
 * @param {(picks: number[]) => void} go
 */
export function showScheduler(position, picks, go) {
  const hadFocus = byId("findings").contains(document.activeElement) && document.activeElement?.id;
  if (!position && picks.length === 0) return (byId("findings").replaceChildren(), false);

  const choices = (position?.choices ?? []).map((choice, pick) => ({ ...choice, take: () => go([...picks, pick]) }));
  const steps = choices.filter(({ event }) => event !== "crash" && event !== "restart");
  /** @param {string} event @param {string} title */
  function mishaps(event, title) {
    const buttons = choices.filter((each) => each.event === event).map(({ node, take }) => button([node], take, { "aria-label": `${title} ${node}` }));
    return buttons.length > 0 ? [html("span", { class: "quiet" }, [title]), ...buttons] : [];
  }

  const undo = button(["Undo"], () => go(picks.slice(0, -1)), { id: "undo" });
  const again = button(["Start again"], () => go([]), { id: "again" });
  for (const each of [undo, again]) each.toggleAttribute("disabled", picks.length === 0);
  const heading = steps.length > 0 ? "What happens next?" : position ? "Nothing is left to happen" : "That step ended the run";
  const panel = html("section", { class: "panel" }, [
    html("div", { class: "row heading" }, [html("h2", {}, [heading]), undo, again]),
    html("div", { class: "row", id: "steps" }, steps.map((step, place) => button(describe(step), step.take, { id: `step-${place}` }))),
    html("div", { class: "row", id: "mishaps" }, [...mishaps("crash", "Crash"), ...mishaps("restart", "Restart")]),
  ]);
  byId("findings").replaceChildren(panel);

  // A reader at the keyboard keeps their place.
  if (hadFocus !== false) {
    const enabled = [...panel.querySelectorAll("button")].filter(({ disabled }) => !disabled);
    (enabled.find(({ id }) => id && id === hadFocus) ?? enabled.find(({ id }) => id === "step-0") ?? enabled[0])?.focus();
  }
  return position?.report.verdict === "out-of-budget";
}
