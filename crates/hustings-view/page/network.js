// The network: nodes in their roles, the tree so far, and messages in flight.

import { byId, html, set, svg } from "./dom.js";
import { Geometry } from "./geometry.js";
import { crossPath, kindClass, markPath, nodeShape, xy } from "./marks.js";
import { shortened } from "./words.js";
/** @import { Player } from "./player.js" */
/** @import { Flight, Run } from "./run.js" */
/** @import { Point, Role, Step } from "./types.js" */

/** With more in flight, messages go without their text. */
const MOST_CAPTIONS = 12;
/** How long the cross of a lost message stays, in message delays. */
const MOURNING = 1.5;
/** The height of a text. */
const LINE = 10;

/** Gives a test that lets a text through if it covers no node and no other. @param {Geometry} geometry */
function clearing({ centres, radius }) {
  const taken = centres.map(([x, y]) => [x, y, 2 * radius, 2 * radius]);
  return (/** @type {Point} */ [x, y], /** @type {number} */ width) => {
    const clear = taken.every(([u, v, w, h]) => 2 * Math.abs(u - x) > w + width || 2 * Math.abs(v - y) > h + LINE);
    if (clear) taken.push([x, y, width, LINE]);
    return clear;
  };
}

/**
 * The port in a machine's `parent` field, or -1. Most algorithms report a parent only once it is
 * final, and this lets the tree be seen to grow before that.
 * @param {Step | undefined} step
 */
function provisionalParent(step) {
  if (step?.parent !== null) return -1;
  return Number(/\bparent: Some\(p(\d+)\)/.exec(step.state ?? "")?.[1] ?? -1);
}

/** @param {Run} run @param {Geometry} geometry */
function nodeShapes(run, { centres, radius }) {
  return run.nodes.map(({ id }, node) => {
    const shape = set(nodeShape("asleep", radius), { transform: `translate(${xy(centres[node])})`, "data-node": node });
    const size = Math.min(13, radius * 1.1, (radius * 2.7) / id.length);
    if (size >= 6.5) shape.append(svg("text", { "font-size": size }, [id]));
    shape.append(svg("title", {}, [run.name(node)]));
    return shape;
  });
}

/** The labels from a file, where there is room. @param {Run} run @param {Geometry} geometry */
function nodeLabels(run, geometry) {
  const { centres, radius } = geometry;
  const fits = clearing(geometry);
  return run.nodes.flatMap(({ label }, node) => {
    if (label === null || radius < 4) return [];
    const text = shortened(label, 16);
    const [x, middle] = centres[node];
    const offset = radius + 8;
    const y = [middle + offset, middle - offset].find((y) => fits([x, y], 5.8 * text.length));
    return y === undefined ? [] : [svg("text", { class: "caption", x, y }, [text])];
  });
}

/** Draws the network to fit its panel, and gives the function that keeps it up to date. @param {Player} player */
export function drawNetwork(player) {
  const { run } = player;
  const frame = byId("network");
  const { drawing } = run.replay;
  const geometry = new Geometry(drawing, frame.clientWidth, frame.clientHeight);
  const { centres, radius } = geometry;
  const markSize = Math.max(2.5, Math.min(5, radius * 0.5));

  const shapes = nodeShapes(run, geometry);
  const layers = ["in-use", "sapling", "tree", "arrows", "losses"];
  const [inUse, sapling, tree, arrows, losses] = layers.map((name) => svg("path", { class: name }));
  const [acting, chosen] = ["acting", "chosen"].map((name) => svg("circle", { class: name }));
  const marks = run.kinds.map((_, kind) => svg("path", { class: `mark ${kindClass(kind)}` }));
  const tails = run.kinds.map((_, kind) => svg("path", { class: `tails ${kindClass(kind)}` }));
  const captions = svg("g", { class: "captions" });
  const links = svg("path", {
    class: drawing.links.length > 4 * run.nodes.length ? "links dense" : "links",
    d: drawing.links.map((_, link) => geometry.path(link)).join(""),
  });
  const labels = svg("g", { class: "labels" }, nodeLabels(run, geometry));
  frame.replaceChildren(acting, links, inUse, labels, sapling, tree, arrows, ...tails, ...shapes, chosen, ...marks, losses, captions);
  frame.onclick = ({ target }) => {
    const node = /** @type {Element} */ (target).closest("[data-node]")?.getAttribute("data-node");
    player.choose(node ? Number(node) : null);
  };

  /** @param {Element} circle @param {number | null | undefined} node @param {number} beyond */
  function encircle(circle, node, beyond) {
    const [cx, cy] = centres[node ?? 0];
    set(circle, { cx, cy, r: typeof node === "number" ? radius + beyond : 0 });
  }

  function showNodes() {
    const standings = run.nodes.map((_, node) => run.latest(node, player.count));
    standings.forEach((step, node) => set(shapes[node], { class: `node ${step?.role ?? "asleep"}` }));
    const upwards = standings.flatMap((step, node) => run.ways[node][step?.parent ?? -1] ?? []);
    const leanings = standings.flatMap((step, node) => run.ways[node][provisionalParent(step)]?.link ?? []);
    const used = standings.flatMap((step, node) =>
      run.ways[node].filter((_, port) => step?.role === "eating" || step?.drinks.includes(port)),
    );
    set(sapling, { d: [...new Set(leanings)].map((link) => geometry.path(link)).join("") });
    set(tree, { d: upwards.map((way) => geometry.path(way.link)).join("") });
    set(arrows, { d: upwards.map((way) => geometry.arrow(way)).join("") });
    set(inUse, { d: used.map((way) => geometry.path(way.link)).join("") });
    encircle(acting, run.steps[player.count - 1]?.node, 9);
    encircle(chosen, player.chosen, 6.5);
  }

  /** @param {Flight} flight @param {number} behind In pixels. */
  function place({ way, leaves, ends, reach }, behind = 0) {
    const share = player.clock < ends ? (player.clock - leaves) / (ends - leaves) : 1;
    return geometry.along(way, reach * share, behind);
  }

  /** Shows which way a message goes, even when all stands still. @param {Flight} flight */
  function tail(flight) {
    return `M${xy(place(flight))}L${xy(place(flight, 4 * markSize))}`;
  }

  function showMessages() {
    const { count, clock } = player;
    const abroad = run.flights.filter(({ message, until }) => message.sent < count && count <= until);
    const flying = abroad.filter(({ fate, ends }) => fate !== "lost" || clock < ends);
    const fallen = abroad.filter(({ fate, ends }) => fate === "lost" && clock >= ends && clock < ends + MOURNING);
    marks.forEach((mark, kind) => {
      const ofKind = flying.filter((flight) => flight.kind === kind);
      set(mark, { d: ofKind.map((flight) => markPath(kind, place(flight), markSize)).join("") });
      set(tails[kind], { d: ofKind.map(tail).join("") });
    });
    set(losses, { d: fallen.map((flight) => crossPath(place(flight), markSize)).join("") });
    captions.replaceChildren(...(flying.length > MOST_CAPTIONS || radius < 12 ? [] : messageCaptions(flying)));
  }

  /** @param {Flight[]} flying */
  function messageCaptions(flying) {
    const fits = clearing(geometry);
    return flying.flatMap((flight) => {
      const text = shortened(flight.message.text.replace(/ [{}]|[:,](?= )/g, ""), 26);
      const [[x, y], width] = [place(flight), 6.7 * text.length];
      const outwards = (x < frame.clientWidth / 2 ? -1 : 1) * (width / 2 + 12);
      /** @type {Point[]} */
      const spots = [[x + outwards, y], [x, y - 16], [x, y + 16], [x - outwards, y]];
      const within = spots.filter(([x]) => Math.abs(2 * x - frame.clientWidth) < frame.clientWidth - width);
      const spot = within.find((spot) => fits(spot, width));
      return spot ? [svg("text", { class: `caption ${kindClass(flight.kind)}`, x: spot[0], y: spot[1] }, [text])] : [];
    });
  }

  let shown = "";
  return () => {
    if (shown !== `${player.count} ${player.chosen}`) showNodes();
    shown = `${player.count} ${player.chosen}`;
    showMessages();
  };
}

/** Explains the shapes that this run has need of. @param {Run} run */
export function showLegend(run) {
  /** @type {Set<Role>} */
  const roles = new Set(["asleep", ...run.steps.map((step) => step.role)]);
  // The two look alike.
  if (roles.has("thinking")) roles.delete("awake");
  /** @type {[string, Element][]} */
  const keys = [...roles].map((role) => [role, nodeShape(role, 5.5)]);
  if (run.steps.some((step) => provisionalParent(step) >= 0)) {
    keys.push(["parent for now", svg("path", { class: "sapling", d: "M-7 0H9" })]);
  }
  if (run.steps.some((step) => step.parent !== null)) {
    keys.push(["to the parent", svg("path", { class: "tree", d: "M-9 0H9M-2-3 2 0-2 3z" })]);
  }
  if (run.flights.some((flight) => flight.fate === "lost")) {
    keys.push(["message lost", svg("path", { class: "losses", d: crossPath([0, 0], 4) })]);
  }
  const frame = { width: 22, height: 22, viewBox: "-11 -11 22 22" };
  byId("legend").append(...keys.map(([meaning, shape]) => html("li", {}, [svg("svg", frame, [shape]), meaning])));
}
