// The network: nodes in their roles, the tree so far, and messages in flight.

import { byId, html, set, svg } from "./dom.js";
import { Geometry } from "./geometry.js";
import { crossPath, kindClass, markPath, nodeShape, xy } from "./marks.js";
import { shortened } from "./words.js";
/** @import { Player } from "./player.js" */
/** @import { Flight, Run } from "./run.js" */
/** @import { Point, Role } from "./types.js" */

/** With more in flight, messages go without their text. */
const MOST_CAPTIONS = 12;
/** How long the cross of a lost message stays, in message delays. */
const MOURNING = 1.5;

/** Gives a test that lets a text through if it covers nothing that is already there. */
function clearing() {
  /** @type {[Point, number][]} */
  const taken = [];
  return (/** @type {Point} */ [x, y], /** @type {number} */ width) => {
    const clear = taken.every(([at, other]) => Math.abs(at[1] - y) > 12 || 2 * Math.abs(at[0] - x) > width + other);
    if (clear) taken.push([[x, y], width]);
    return clear;
  };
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
function nodeLabels(run, { centres, radius }) {
  const fits = clearing();
  for (const centre of centres) fits(centre, 2 * radius);
  return run.nodes.flatMap(({ label }, node) => {
    if (label === null || radius < 4) return [];
    const text = shortened(label, 16);
    const [x, middle] = centres[node];
    const offset = Math.max(12.5, radius + 9);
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
  const [inUse, tree, arrows, losses] = ["in-use", "tree", "arrows", "losses"].map((name) => svg("path", { class: name }));
  const [acting, chosen] = ["acting", "chosen"].map((name) => svg("circle", { class: name }));
  const marks = run.kinds.map((_, kind) => svg("path", { class: `mark ${kindClass(kind)}` }));
  const captions = svg("g", { class: "captions" });
  const links = svg("path", {
    class: drawing.links.length > 4 * run.nodes.length ? "links dense" : "links",
    d: drawing.links.map((_, link) => geometry.path(link)).join(""),
  });
  const labels = svg("g", { class: "labels" }, nodeLabels(run, geometry));
  frame.replaceChildren(acting, inUse, links, tree, arrows, labels, ...shapes, chosen, ...marks, losses, captions);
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
    const used = standings.flatMap((step, node) =>
      run.ways[node].filter((_, port) => step?.role === "eating" || step?.drinks.includes(port)),
    );
    set(tree, { d: upwards.map((way) => geometry.path(way.link)).join("") });
    set(arrows, { d: upwards.map((way) => geometry.arrow(way)).join("") });
    set(inUse, { d: used.map((way) => geometry.path(way.link)).join("") });
    encircle(acting, run.steps[player.count - 1]?.node, 9);
    encircle(chosen, player.chosen, 6.5);
  }

  /** @param {Flight} flight */
  function place({ way, leaves, ends, reach }) {
    return geometry.along(way, reach * (player.clock < ends ? (player.clock - leaves) / (ends - leaves) : 1));
  }

  function showMessages() {
    const { count, clock } = player;
    const abroad = run.flights.filter(({ message, until }) => message.sent < count && count <= until);
    const flying = abroad.filter(({ fate, ends }) => fate !== "lost" || clock < ends);
    const fallen = abroad.filter(({ fate, ends }) => fate === "lost" && clock >= ends && clock < ends + MOURNING);
    marks.forEach((mark, kind) => {
      const ofKind = flying.filter((flight) => flight.kind === kind);
      set(mark, { d: ofKind.map((flight) => markPath(kind, place(flight), markSize)).join("") });
    });
    set(losses, { d: fallen.map((flight) => crossPath(place(flight), markSize)).join("") });
    captions.replaceChildren(...(flying.length > MOST_CAPTIONS || radius < 12 ? [] : messageCaptions(flying)));
  }

  /** @param {Flight[]} flying */
  function messageCaptions(flying) {
    const fits = clearing();
    for (const centre of centres) fits(centre, 2 * radius);
    return flying.flatMap((flight) => {
      const text = shortened(flight.message.text, 24);
      const [[x, y], width] = [place(flight), 6.7 * text.length];
      const outwards = (x < frame.clientWidth / 2 ? -1 : 1) * (width / 2 + 12);
      /** @type {Point[]} */
      const spots = [[x + outwards, y], [x, y - 16], [x, y + 16], [x - outwards, y]];
      const within = spots.filter(([x]) => Math.abs(2 * x - frame.clientWidth) < frame.clientWidth - width);
      const spot = within.find((spot) => fits(spot, width));
      return spot ? [svg("text", { class: `caption ${kindClass(flight.kind)}`, x: spot[0], y: spot[1] }, [text])] : [];
    });
  }

  return () => {
    showNodes();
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
  if (run.steps.some((step) => step.parent !== null)) {
    keys.push(["to the parent", svg("path", { class: "tree", d: "M-9 0H9M-2-3 2 0-2 3z" })]);
  }
  if (run.flights.some((flight) => flight.fate === "lost")) {
    keys.push(["message lost", svg("path", { class: "losses", d: crossPath([0, 0], 4) })]);
  }
  const frame = { width: 22, height: 22, viewBox: "-11 -11 22 22" };
  byId("legend").append(...keys.map(([meaning, shape]) => html("li", {}, [svg("svg", frame, [shape]), meaning])));
}
