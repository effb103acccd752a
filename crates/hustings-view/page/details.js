// How the chosen node stands.

import { byId, html } from "./dom.js";
import { isOut } from "./marks.js";
import { figure, outline } from "./words.js";
/** @import { NetworkView } from "./network.js" */
/** @import { Run } from "./run.js" */
/** @import { LinkChange } from "./types.js" */

/** A button that goes to a node. @param {NetworkView} view @param {number} node @param {string} more */
export function nodeButton(view, node, more = "") {
  const button = html("button", { class: "link" }, [view.run.name(node), html("span", { class: "quiet" }, [more])]);
  button.onclick = () => view.follow(node);
  return button;
}

/** A value set out in lines, with those marked that are new. @param {string} now @param {string} before */
function withChanges(now, before) {
  const old = new Set(outline(before));
  return html("pre", {}, outline(now).map((line) => html(old.has(line) ? "span" : "mark", {}, [line])));
}

/** Its machine, with what its last step changed. @param {Run} run @param {number[]} history */
function machine(run, history) {
  const steps = history.map((step) => run.steps[step]).filter(({ state }) => state !== null);
  const [now, before] = steps.reverse();
  if (now?.cause === "crash") return [html("p", { class: "quiet" }, ["It was lost in the crash."])];
  return now?.state ? [withChanges(now.state, before?.state ?? now.state)] : [];
}

/** What it has stored, with what its last step changed. @param {Run} run @param {number[]} history */
function disk(run, history) {
  const stored = (/** @type {number[]} */ steps) => steps.map((step) => run.steps[step].stored).findLast((it) => it !== null);
  const now = stored(history);
  return now && withChanges(now, stored(history.slice(0, -1)) ?? "");
}

/** The step since which a node has been out of the running, in its words. @param {Run} run @param {number[]} history */
function droppingOut(run, history) {
  const step = history[history.findLastIndex((step) => !isOut(run.standings[step])) + 1];
  return step !== undefined && `in step ${figure(step + 1)}: ${run.steps[step].words.join("; ")}`;
}

/** The rows of its panel. @param {NetworkView} view @param {number} node @param {number[]} history */
function facts({ run, player: { count } }, node, history) {
  const { role, term, stage, facts, leader, name, input, output, parent, branch, things } = run.standing(node, count);
  const sent = history.reduce((sum, index) => sum + run.sentIn[index].filter(({ message }) => !message.copy).length, 0);
  const received = history.filter((index) => run.steps[index].cause === "message").length;
  const timers = run.replay.timers.filter((it) => it.node === node && it.set < count && count <= (it.ended ?? Infinity));
  const lease = run.lease(node, count);
  const peer = (/** @type {number} */ port) => run.name(run.ways[node][port].peer);
  const held = Map.groupBy(things, ([, thing]) => thing);
  const ends = Map.groupBy(run.linkStates(count).filter((end) => end.node === node), ({ state }) => state);
  const peers = (/** @type {LinkChange["state"]} */ state) => ends.get(state)?.map(({ port }) => peer(port)).join(", ");
  const upwards = parent ?? branch;
  return {
    term,
    ...(stage && { [stage[0]]: stage[1] }),
    leader,
    ...facts,
    "dropped out": role === "awake" && droppingOut(run, history),
    name,
    input,
    output,
    parent: upwards !== null && upwards in run.ways[node] && peer(upwards) + (parent === null ? ", for now" : ""),
    branches: peers("branch"),
    "directed to": peers("directed"),
    rejected: peers("rejected"),
    pruned: peers("pruned"),
    lease: lease && `token ${lease.token}, which with its renewals lasts until ${run.timeInWords(Number(lease.until))}`,
    stored: disk(run, history),
    timers: timers.map((timer) => `${timer.name && `${timer.name}, `}set at ${run.time(timer.set)}`).join("; "),
    holds: [...held].map(([thing, all]) => `the ${thing}${all.length > 1 ? "s" : ""} shared with ${all.map(([port]) => peer(port)).join(", ")}`).join("; "),
    messages: `${figure(sent)} sent, ${figure(received)} received`,
  };
}

/** What a node is, in a few words. @param {Run} run @param {number} node @param {number} count */
function status(run, node, count) {
  const { role, part, paused } = run.standing(node, count);
  const words = role === "lapsed" ? `takes itself to lead, but ${run.lapse(node, count)}` : role === "awake" ? (part ?? role) : role;
  return paused ? `${words}; paused` : words;
}

/** Gives the function that shows the chosen node or, failing that, the one that has just stepped. @param {NetworkView} view */
export function connectDetails(view) {
  const { run, player } = view;
  const [heading, list, neighbours, state] = [html("h2"), html("div"), html("dd", { id: "neighbours" }), html("div")];
  const links = html("dl", {}, [html("dt", {}, ["links to"]), neighbours]);
  // A program has no marks, so its state is where its role and its votes are.
  const isTelling = !run.hasWords || run.steps.some(({ state }) => state?.startsWith("{"));
  const debug = html("details", isTelling ? { open: "" } : {}, [html("summary", {}, ["Its state in full"]), state]);
  const hint = html("p", { class: "quiet" }, ["Click a node to follow it."]);
  byId("details").append(hint, heading, list, links, debug);
  /** The buttons stay while the node does, so that they can be pressed during play. @type {number | undefined} */
  let shown;

  return () => {
    const { count, chosen, playing } = player;
    const node = chosen ?? (playing ? undefined : run.steps[count - 1]?.node);
    hint.hidden = node !== undefined;
    for (const part of [heading, list, links, debug]) part.hidden = node === undefined;
    if (node === undefined) return;
    const history = run.history(node, count);
    heading.replaceChildren(`Node ${run.name(node)} `, html("span", { class: "quiet" }, [status(run, node, count)]));
    const rows = Object.entries(facts(view, node, history)).flatMap(([term, fact]) => (fact ? [html("dt", {}, [term]), html("dd", {}, [fact])] : []));
    list.replaceChildren(html("dl", {}, rows));
    state.replaceChildren(...machine(run, history));
    if (node === shown) return;
    shown = node;
    const weight = (/** @type {number} */ link) => (run.replay.weighted ? ` · weight ${run.weights[link]}` : "");
    neighbours.replaceChildren(...run.ways[node].map((way, port) => Object.assign(nodeButton(view, way.peer, weight(way.link)), { title: `Port ${port}` })));
  };
}
