// The network: nodes in their roles, the tree so far, and messages in flight.
//
// It has four layers. Links are at the bottom, then trees, then messages, and on top the nodes and
// their labels, which nothing may hide.

import { byId, set, svg } from "./dom.js";
import { Fit, Geometry } from "./geometry.js";
import { placeLabels, Room, TINY_RADIUS } from "./labels.js";
import { groupStyle, nodeClasses, nodeShape, ringPath, thingPath, xy } from "./marks.js";
import { Traffic } from "./traffic.js";
import { Viewport } from "./viewport.js";
/** @import { Player } from "./player.js" */
/** @import { Point, Standing } from "./types.js" */

/** How far from a small node a click or a finger may land, in pixels. */
const REACH = 16;

/** @param {string[]} names */
function paths(...names) {
  return Object.fromEntries(names.map((name) => [name, svg("path", { class: name })]));
}

export class NetworkView {
  frame = byId("network");
  below = paths("acting", "links", "chosen-links", "severed", "in-use");
  saplings = svg("g");
  /** The links to parents for now, with a path for each group. @type {Map<number | null, SVGElement>} */
  saplingOf = new Map();
  between = paths("tree", "arrows", "pointers");
  above = paths("things", "neighbours", "chosen", "culprits");
  nodeLayer = svg("g");
  labels = svg("g", { class: "labels" });
  terms = svg("g", { class: "labels" });
  /** @type {SVGElement[]} */
  shapes = [];
  /** What each shape shows. @type {Standing[]} */
  standings = [];
  /** For each part of the picture, what it was last drawn for. */
  drawn = { places: "", choice: "", step: "" };
  /** The chosen node and its neighbours. @type {number[]} */
  near = [];

  /** @param {Player} player */
  constructor(player) {
    this.player = player;
    this.run = player.run;
    this.traffic = new Traffic(player);
    this.viewport = new Viewport(this.fit());
    this.geometry = new Geometry(this.run.replay.drawing, this.viewport);
    /** What the labels leave free, and what the terms then leave. */
    this.room = this.roomLeft = new Room(this.geometry);
    const top = svg("svg", {}, [this.nodeLayer, ...Object.values(this.above), this.labels, this.terms]);
    const trees = svg("svg", {}, [this.saplings, ...Object.values(this.between)]);
    this.frame.replaceChildren(svg("svg", {}, Object.values(this.below)), trees, this.traffic.layer, top);

    let pending = 0;
    this.viewport.onchange = () => {
      cancelAnimationFrame(pending);
      pending = requestAnimationFrame(() => this.show());
    };
    this.viewport.listen(this.frame, (point) => player.choose(this.nodeAt(point)));
  }

  fit() {
    // A frame that is folded away has no size.
    const [width, height] = [this.frame.clientWidth, this.frame.clientHeight].map((side) => Math.max(side, 100));
    return new Fit(this.run.replay.drawing, width, height);
  }

  resize() {
    this.viewport.fit = this.fit();
    this.viewport.pan([0, 0]);
  }

  /** Chooses a node, and brings it into sight. @param {number} node */
  follow(node) {
    this.viewport.reveal(this.run.nodes[node].at);
    this.player.choose(node);
  }

  /** @param {Point} point */
  nodeAt([x, y]) {
    const distances = this.geometry.centres.map(([u, v]) => Math.hypot(u - x, v - y));
    const least = Math.min(...distances);
    return least <= Math.max(REACH, this.geometry.radius + 2) ? distances.indexOf(least) : null;
  }

  show() {
    const { viewport, player, drawn } = this;
    const places = `${viewport.zoom} ${viewport.focus} ${viewport.fit.width} ${viewport.fit.height}`;
    const choice = `${places} ${player.chosen}`;
    const step = `${choice} ${player.count} ${player.playing}`;
    if (places !== drawn.places) this.drawPlaces();
    if (choice !== drawn.choice) this.drawChoice();
    if (step !== drawn.step) this.drawStep();
    this.drawn = { places, choice, step };
    this.traffic.show(this.geometry, this.roomLeft);
  }

  drawPlaces() {
    const { drawing } = this.run.replay;
    const geometry = (this.geometry = new Geometry(drawing, this.viewport));
    this.shapes = this.run.nodes.map(({ id }, node) => {
      const shape = nodeShape("asleep", geometry.radius);
      if (geometry.idSize(id)) shape.append(svg("text", { "font-size": geometry.idSize(id) }, [id]));
      shape.append(svg("title", {}, [this.run.name(node)]));
      return set(shape, { transform: `translate(${xy(geometry.centres[node])})`, "data-node": node });
    });
    this.nodeLayer.replaceChildren(...this.shapes);
    const isDense = drawing.links.length > 4 * drawing.nodes.length || geometry.radius < 5;
    set(this.below.links, { class: isDense ? "links dense" : "links", d: this.linkPaths(drawing.links.keys()) });
    this.frame.classList.toggle("zoomed", this.viewport.zoom > 1);
    this.frame.classList.toggle("tiny", geometry.radius < TINY_RADIUS);
  }

  drawChoice() {
    const { chosen } = this.player;
    const ways = chosen === null ? [] : this.run.ways[chosen];
    this.near = chosen === null ? [] : [...new Set([chosen, ...ways.map((way) => way.peer)])];
    this.standings = [];
    const { texts, pointers, room } = placeLabels(this.run, this.geometry, this.near);
    this.room = room;
    this.labels.replaceChildren(...texts);
    this.frame.classList.toggle("has-choice", chosen !== null);
    set(this.between.pointers, { d: pointers });
    set(this.below["chosen-links"], { d: this.linkPaths(ways.map((way) => way.link)) });
    set(this.above.chosen, { d: this.rings(this.near.slice(0, 1), 5) });
    set(this.above.neighbours, { d: this.rings(this.near.slice(1), 3) });
  }

  drawStep() {
    const { run, geometry, below, between, above } = this;
    const { count } = this.player;
    const standings = run.nodes.map((_, node) => run.standing(node, count));
    standings.forEach((standing, node) => {
      if (standing === this.standings[node]) return;
      const style = groupStyle(standing.group);
      set(this.shapes[node], { class: `node ${nodeClasses(standing)}${this.near.includes(node) ? " near" : ""}`, style });
    });
    this.standings = standings;

    const upwards = standings.flatMap(({ parent }, node) => run.ways[node][parent ?? -1] ?? []);
    const used = standings.flatMap(({ role, drinks }, node) => (role === "eating" ? run.ways[node] : drinks.map((port) => run.ways[node][port])));
    this.drawSaplings();
    set(between.tree, { d: this.linkPaths(upwards.map((way) => way.link)) });
    set(between.arrows, { d: geometry.radius < 5 ? "" : upwards.map((way) => geometry.arrow(way)).join("") });
    set(below["in-use"], { d: this.linkPaths(used.map((way) => way.link)) });
    set(below.severed, { d: this.linkPaths(this.severed()) });
    set(below.acting, { d: this.rings(count > 0 && !this.player.playing ? [run.steps[count - 1].node] : [], 9) });
    const { failure } = run.replay;
    set(above.culprits, { d: this.rings(failure && count > failure.step ? failure.nodes : [], 7.5) });
    this.drawThings();
  }

  drawSaplings() {
    /** The two ends of a link may be each other's parent, and it is drawn once. @type {Map<number, number | null>} */
    const groupOf = new Map();
    this.standings.forEach(({ parent, branch, group }, node) => {
      if (parent === null && branch !== null && this.run.ways[node][branch]) groupOf.set(this.run.ways[node][branch].link, group);
    });
    const links = Map.groupBy(groupOf.keys(), (link) => groupOf.get(link) ?? null);
    for (const [group, path] of this.saplingOf) {
      if (links.has(group)) continue;
      path.remove();
      this.saplingOf.delete(group);
    }
    for (const [group, own] of links) {
      const path = this.saplingOf.get(group) ?? this.saplings.appendChild(svg("path", { class: "sapling", style: groupStyle(group) }));
      this.saplingOf.set(group, set(path, { d: this.linkPaths(own) }));
    }
  }

  /** The links that a partition cuts now. */
  severed() {
    const { count } = this.player;
    const sides = this.run.partitions.filter(({ first, after }) => first < count && count <= after).map(({ side }) => side);
    if (sides.length === 0) return [];
    return this.run.replay.drawing.links.flatMap(({ nodes: [a, b] }, link) => (sides.some((side) => side.has(a) !== side.has(b)) ? [link] : []));
  }

  /** What each node holds, and its term. */
  drawThings() {
    const { run, geometry } = this;
    const room = (this.roomLeft = new Room(geometry, this.room));
    const standings = geometry.radius < 8 ? [] : this.standings;
    const things = standings.flatMap(({ things }, node) =>
      things.map(([port, thing]) => thingPath(thing, geometry.beside(run.ways[node][port], thing === "fork" ? 8 : -8))),
    );
    set(this.above.things, { d: things.join("") });
    const terms = standings.flatMap(({ term }, node) => {
      if (term === null) return [];
      // On the side of the links it would cover the messages that come and go.
      const towards = geometry.away(run.ways[node]);
      return room.write(`term ${term}`, "term", geometry.centres[node], [geometry.radius + 6], { towards })?.element ?? [];
    });
    if (terms.length + this.terms.childElementCount > 0) this.terms.replaceChildren(...terms);
  }

  /** @param {Iterable<number>} links */
  linkPaths(links) {
    return Array.from(links, (link) => this.geometry.path(link)).join("");
  }

  /** @param {number[]} nodes @param {number} beyond */
  rings(nodes, beyond) {
    return nodes.map((node) => ringPath(this.geometry.centres[node], this.geometry.radius + beyond)).join("");
  }
}
