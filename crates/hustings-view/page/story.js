// The last step, in words.

import { byId, html } from "./dom.js";
import { counted } from "./words.js";
/** @import { Landmark } from "./landmarks.js" */
/** @import { Player } from "./player.js" */
/** @import { Flight, Run } from "./run.js" */

const MOST_LISTED = 6;

/** @param {string[]} items */
function listed(items) {
  const more = items.length - MOST_LISTED;
  return items.slice(0, MOST_LISTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** @param {Run} run @param {Flight} flight */
function quoted(run, { message }) {
  return html("i", { title: message.text }, [run.caption(message)]);
}

/** A phrase for each different message among those that a step sent. @param {Run} run @param {Flight[]} flights */
function sendings(run, flights) {
  const groups = [...Map.groupBy(flights, ({ message }) => run.caption(message)).values()];
  if (groups.length > 3) return [[counted(flights.length, "message")]];
  /** @param {Flight} flight */
  const addressee = ({ way, message }) => run.name(way.peer) + (message.lost ? " (lost)" : message.copy ? " again" : "");
  return groups.map((group) => [quoted(run, group[0]), ` to ${listed(group.map(addressee))}`]);
}

/** What prompted a step. @param {Run} run @param {number} index @returns {(Node | string)[]} */
function cue(run, index) {
  const { cause, message } = run.steps[index];
  const flight = run.flights[message ?? -1];
  if (flight) return [cause === "drop" ? "is down, and misses " : "gets ", quoted(run, flight), ` from ${run.name(flight.from)}`];
  const timer = run.replay.timers.find(({ ended, fired }) => fired && ended === index)?.name;
  const cues = {
    start: "starts",
    message: "gets a message",
    drop: "is down, and misses a message",
    timeout: timer ? `has its ${timer} timer run out` : "has its timer run out",
    crash: "crashes",
    restart: "restarts",
    pause: "is paused",
    resume: "resumes",
  };
  return [cues[cause]];
}

/** @param {Player} player @param {Landmark[]} landmarks */
export function showStory({ run, count }, landmarks) {
  const step = run.steps[count - 1];
  if (!step) return byId("story").replaceChildren("Nothing has happened yet. Press play, or step forward.");
  const account = step.words.length > 0 ? step.words : step.outcomes;
  const sent = sendings(run, run.sentIn[count - 1]).flatMap((phrase, index) => [index ? "; " : " Sends ", ...phrase]);
  // The step itself tells of the other kinds.
  const remarks = landmarks.filter((it) => it.step === count - 1 && ["cause", "cycle", "overtake", "partition", "heal"].includes(it.kind));
  byId("story").replaceChildren(
    ...remarks.map(({ kind, words }) => html("span", { class: kind === "heal" ? "" : "trouble" }, [`${words}. `])),
    html("b", {}, [`Node ${run.name(step.node)}`]),
    " ",
    ...cue(run, count - 1),
    account.length > 0 ? `: ${account.join("; ")}.` : ".",
    html("span", { class: "quiet" }, sent.length > 0 ? [...sent, "."] : []),
  );
}
