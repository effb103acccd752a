// The last step, in words.

import { byId, html } from "./dom.js";
import { counted, listed } from "./words.js";
/** @import { Landmark } from "./landmarks.js" */
/** @import { Flight, Run } from "./run.js" */

/** The kinds of landmark that the step itself does not tell of, in the order of telling. */
const REMARKED = ["cause", "cycle", "overtake", "partition", "heal"];

/** Its tooltip gives all of it, unless its ids are not those that the user knows. @param {Run} run @param {Flight} flight */
function quoted(run, { message }) {
  return html("i", run.replay.mirrored ? {} : { title: message.text }, [run.caption(message)]);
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

/** @param {Run} run @param {number} count @param {Landmark[]} landmarks */
export function showStory(run, count, landmarks) {
  const step = run.steps[count - 1];
  if (!step) return byId("story").replaceChildren("Nothing has happened yet. Press play, or step forward.");
  const account = step.words.length > 0 ? step.words : step.outcomes;
  const sent = sendings(run, run.sentIn[count - 1]).flatMap((phrase, index) => [index ? "; " : " Sends ", ...phrase]);
  const here = landmarks.filter((it) => it.step === count - 1);
  const remarks = REMARKED.flatMap((kind) => here.filter((it) => it.kind === kind));
  const turns = here.filter(({ kind }) => kind === "lead" || kind === "step-down");
  byId("story").replaceChildren(
    ...remarks.map(({ kind, words }) => html("span", { class: kind === "heal" ? "" : "trouble" }, [`${words}. `])),
    html("b", {}, [`Node ${run.name(step.node)}`]),
    " ",
    ...cue(run, count - 1),
    account.length > 0 ? `: ${account.join("; ")}.` : ".",
    ...turns.map(({ words }) => html("b", { class: "turn" }, [` ${words}.`])),
    html("span", { class: "quiet" }, sent.length > 0 ? [...sent, "."] : []),
  );
}

/**
 * Makes the story as high as its longest steps need, so that stepping never moves the buttons. Past the
 * style sheet's limit it scrolls.
 * @param {Run} run @param {Landmark[]} landmarks
 */
export function fitStory(run, landmarks) {
  const story = byId("story");
  const shown = [...story.childNodes];
  const lengths = run.steps.map(({ words, outcomes }, step) => (words.length > 0 ? words : outcomes).join().length + 12 * run.sentIn[step].length);
  const longest = [...lengths.keys()].sort((a, b) => lengths[b] - lengths[a]).slice(0, 8);
  const remarked = [...REMARKED, "lead"].flatMap((kind) => landmarks.filter((it) => it.kind === kind).slice(0, 3)).map(({ step }) => step);
  story.style.height = "";
  const heights = [-1, ...longest, ...remarked].map((step) => {
    showStory(run, step + 1, landmarks);
    return story.offsetHeight;
  });
  story.style.height = `${Math.max(...heights) + 1}px`;
  story.replaceChildren(...shown);
}
