// The run in words: what the last step did, and how the chosen node stands.

import { byId, html } from "./dom.js";
import { counted, figure, outline } from "./words.js";
/** @import { Player } from "./player.js" */
/** @import { Flight, Run } from "./run.js" */

const MOST_LISTED = 8;

/** @param {string[]} items */
function listed(items) {
  const more = items.length - MOST_LISTED;
  return items.slice(0, MOST_LISTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** @param {Flight} flight */
function quoted({ message }) {
  return html("code", {}, [message.text || message.kind]);
}

/** A phrase for each different message among those that a step sent. @param {Run} run @param {Flight[]} flights */
function sendings(run, flights) {
  const groups = [...Map.groupBy(flights, ({ message }) => message.text).values()];
  if (groups.length > 3) return [[`sends ${counted(flights.length, "message")}`]];
  /** @param {Flight} flight */
  const addressee = ({ way, message }) => run.nodes[way.peer].id + (message.lost ? " (lost)" : "");
  return groups.map((group) => ["sends ", quoted(group[0]), ` to ${listed(group.map(addressee))}`]);
}

/** @param {Player} player */
export function showStory({ run, count }) {
  const step = run.steps[count - 1];
  if (!step) return byId("story").replaceChildren("Nothing has happened yet. Press play, or step forward.");
  const flight = run.flights[step.message ?? -1];
  const causes = { start: "starts", timeout: "times out", crash: "crashes", restart: "restarts", message: "receives a message" };
  const phrases = [
    flight ? ["receives ", quoted(flight), ` from ${run.nodes[flight.from].id}`] : [causes[step.cause]],
    ...step.outcomes.map((outcome) => [outcome]),
    ...sendings(run, run.sentIn[count - 1]),
  ];
  const words = phrases.flatMap((phrase, index) => [index ? "; " : " ", ...phrase]);
  byId("story").replaceChildren(html("b", {}, [`Node ${run.name(step.node)}`]), ...words, ".");
}

/** Its machine, with the fields marked that its last step changed. @param {Run} run @param {number[]} history */
function machine(run, history) {
  const [now, before] = [-1, -2].map((back) => run.steps[history.at(back) ?? -1]?.state);
  if (!now) return [];
  const old = new Set(outline(before ?? now));
  const lines = outline(now).map((line) => html(old.has(line) ? "span" : "mark", {}, [line]));
  const caveat = "The lowest id is to win, so ids inside states and messages are in reverse order.";
  return [html("pre", {}, lines), run.replay.mirrored ? html("p", { class: "quiet" }, [caveat]) : ""];
}

/** The chosen node or, failing that, the one that has just stepped. @param {Player} player */
export function showDetails({ run, count, chosen, playing }) {
  const node = chosen ?? (playing ? undefined : run.steps[count - 1]?.node);
  if (node === undefined) {
    return byId("details").replaceChildren(html("p", { class: "quiet" }, ["Click a node to follow its state."]));
  }
  const history = run.history(node, count);
  const step = run.latest(node, count);
  const parent = run.ways[node][step?.parent ?? -1];
  const sent = history.reduce((sum, index) => sum + run.sentIn[index].length, 0);
  const received = history.filter((index) => run.steps[index].cause === "message").length;
  const facts = {
    leader: step?.leader,
    name: step?.name,
    parent: parent && `${run.name(parent.peer)}, weight ${figure(run.replay.drawing.links[parent.link].weight)}`,
    messages: `${figure(sent)} sent, ${figure(received)} received`,
    ports: listed(run.ways[node].map((way, port) => `p${port}\u00a0→\u00a0${run.nodes[way.peer].id}`)),
  };
  const rows = Object.entries(facts).flatMap(([term, fact]) => (fact ? [html("dt", {}, [term]), html("dd", {}, [fact])] : []));
  byId("details").replaceChildren(
    html("h2", {}, [`Node ${run.name(node)} `, html("span", { class: "quiet" }, [step?.role ?? "asleep"])]),
    html("dl", {}, rows),
    ...machine(run, history),
  );
}
