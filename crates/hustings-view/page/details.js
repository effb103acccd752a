// How the chosen node stands.

import { byId, html } from "./dom.js";
import { figure, outline } from "./words.js";
/** @import { NetworkView } from "./network.js" */
/** @import { Run } from "./run.js" */

/** A button that goes to a node. @param {NetworkView} view @param {number} node @param {string} more */
export function nodeButton(view, node, more = "") {
  const button = html("button", { class: "link" }, [view.run.name(node), html("span", { class: "quiet" }, [more])]);
  button.onclick = () => view.follow(node);
  return button;
}

/** Its machine, with the fields marked that its last step changed. @param {Run} run @param {number[]} history */
function machine(run, history) {
  const [now, before] = history.map((step) => run.steps[step].state).filter((state) => state !== null).reverse();
  if (!now) return [];
  const old = new Set(outline(before ?? now));
  const lines = outline(now).map((line) => html(old.has(line) ? "span" : "mark", {}, [line]));
  const caveat = "The lowest id is to win, so the machine is shown its ids in reverse order.";
  return [run.replay.mirrored ? html("p", { class: "quiet" }, [caveat]) : "", html("pre", {}, lines)];
}

/** @param {NetworkView} view @param {number} node @param {number[]} history */
function facts({ run, player: { count } }, node, history) {
  const { term, leader, name, input, output, parent, things } = run.standing(node, count);
  const sent = history.reduce((sum, index) => sum + run.sentIn[index].filter(({ message }) => !message.copy).length, 0);
  const received = history.filter((index) => run.steps[index].cause === "message").length;
  const timers = run.replay.timers.filter((it) => it.node === node && it.set < count && count <= (it.ended ?? Infinity));
  const lease = run.replay.leases.findLast((it) => it.node === node && it.won < count && run.ticks[count - 1] < Number(it.until));
  const peer = (/** @type {number} */ port) => run.name(run.ways[node][port].peer);
  const held = Map.groupBy(things, ([, thing]) => thing);
  return {
    term,
    leader,
    name,
    input,
    output,
    parent: parent !== null && peer(parent),
    lease: lease && `token ${lease.token}, which with its renewals lasts until ${run.timeInWords(Number(lease.until))}`,
    timers: timers.map((timer) => `${timer.name && `${timer.name}, `}set at ${run.time(timer.set)}`).join("; "),
    holds: [...held].map(([thing, all]) => `the ${thing}${all.length > 1 ? "s" : ""} shared with ${all.map(([port]) => peer(port)).join(", ")}`).join("; "),
    messages: `${figure(sent)} sent, ${figure(received)} received`,
  };
}

/** Gives the function that shows the chosen node or, failing that, the one that has just stepped. @param {NetworkView} view */
export function connectDetails(view) {
  const { run, player } = view;
  const [heading, list, neighbours, state] = [html("h2"), html("div"), html("dd", { id: "neighbours" }), html("div")];
  const links = html("dl", {}, [html("dt", {}, ["links to"]), neighbours]);
  const debug = html("details", run.hasWords ? {} : { open: "" }, [html("summary", {}, ["Its state in full"]), state]);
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
    const { role, part, paused } = run.standing(node, count);
    const status = (role === "awake" ? (part ?? role) : role) + (paused ? ", paused" : "");
    heading.replaceChildren(`Node ${run.name(node)} `, html("span", { class: "quiet" }, [status]));
    const rows = Object.entries(facts(view, node, history)).flatMap(([term, fact]) => (fact ? [html("dt", {}, [term]), html("dd", {}, [fact])] : []));
    list.replaceChildren(html("dl", {}, rows));
    state.replaceChildren(...machine(run, history));
    if (node === shown) return;
    shown = node;
    const weight = (/** @type {number} */ link) => (run.replay.weighted ? ` · weight ${figure(run.replay.drawing.links[link].weight)}` : "");
    neighbours.replaceChildren(...run.ways[node].map((way, port) => Object.assign(nodeButton(view, way.peer, weight(way.link)), { title: `Port ${port}` })));
  };
}
