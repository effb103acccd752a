// The network: nodes in their roles, the tree so far, and messages in flight.
//
// It has four layers. Links are at the bottom, then trees, then messages, and on top the nodes and
// their labels, which nothing may hide.

import { byId, set, svg } from "./dom.js";
import { Fit, Geometry } from "./geometry.js";
import { placeLabels, Room, TINY_RADIUS } from "./labels.js";
import { Links, paths } from "./links.js";
import { cornersPath, nodeClasses, nodeShape, ringPath, thingPath, xy } from "./marks.js";
import { note } from "./run.js";
import { Traffic } from "./traffic.js";
import { Viewport } from "./viewport.js";
import { placeWeights } from "./weights.js";
/** @import { Player } from "./player.js" */
/** @import { Point, Standing } from "./types.js" */

/** How far from a small node a click or a finger may land, in pixels. */
const REACH = 16;

export class NetworkView {
  frame = byId("network");
  below = paths("acting", "pointers");
  above = paths("things", "chosen", "culprits");
  nodeLayer = svg("g");
  labels = svg("g", { class: "labels" });
  notes = svg("g", { class: "labels" });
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
    this.links = new Links(this.run);
    this.traffic = new Traffic(player);
    this.viewport = new Viewport(this.fit());
    this.geometry = new Geometry(this.run.replay.drawing, this.viewport);
    /** What the labels leave free, and what the notes then leave. */
    this.room = this.roomLeft = new Room(this.geometry);
    const top = svg("svg", {}, [this.nodeLayer, ...Object.values(this.above), this.labels, this.notes]);
    this.links.layers[1].prepend(...Object.values(this.below));
    this.frame.replaceChildren(...this.links.layers, this.traffic.layer, top);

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
    this.links.place(geometry);
    this.frame.style.setProperty("--type", `${geometry.typeSize}px`);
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
    this.labels.replaceChildren(...texts, ...(this.run.replay.weighted ? placeWeights(this.run, this.geometry, room, this.near[0]) : []));
    this.frame.classList.toggle("has-choice", chosen !== null);
    set(this.below.pointers, { d: pointers });
    this.links.draw(this.links.below["chosen-links"], ways);
    set(this.above.chosen, { d: chosen === null ? "" : cornersPath(this.geometry.centres[chosen], this.geometry.radius + 5) });
  }

  drawStep() {
    const { run, geometry, below, above } = this;
    const { count } = this.player;
    const standings = run.nodes.map((_, node) => run.standing(node, count));
    standings.forEach((standing, node) => {
      if (standing === this.standings[node]) return;
      const style = run.styleOf(standing);
      set(this.shapes[node], { class: `node ${nodeClasses(standing)}${this.near.includes(node) ? " near" : ""}`, style });
    });
    this.standings = standings;

    this.links.show(geometry, count, standings);
    set(below.acting, { d: this.rings(count > 0 && !this.player.playing ? [run.steps[count - 1].node] : [], 9) });
    const { failure } = run.replay;
    set(above.culprits, { d: this.rings(failure && count > failure.step ? failure.nodes : [], 7.5) });
    this.drawThings();
  }

  /** What each node holds, and how far it has got. */
  drawThings() {
    const { run, geometry } = this;
    const room = (this.roomLeft = new Room(geometry, this.room));
    const standings = geometry.radius < 8 ? [] : this.standings;
    const things = standings.flatMap(({ things }, node) =>
      things.map(([port, thing]) => thingPath(thing, geometry.beside(run.ways[node][port], thing === "fork" ? 8 : -8))),
    );
    set(this.above.things, { d: things.join("") });
    const notes = standings.flatMap((standing, node) => {
      const text = standing.role === "lapsed" ? `${run.replay.leases.length > 0 ? "lease" : note(standing)} is over` : note(standing);
      if (text === "") return [];
      // On a link it would seem to be about that link, and would cover its messages.
      const avoid = run.ways[node].map((way) => geometry.heading(way));
      const gaps = [geometry.radius + 6, geometry.radius + 13];
      return room.write(text, "note", geometry.centres[node], gaps, { avoid })?.element ?? [];
    });
    if (notes.length + this.notes.childElementCount > 0) this.notes.replaceChildren(...notes);
  }

  /** @param {number[]} nodes @param {number} beyond */
  rings(nodes, beyond) {
    return nodes.map((node) => ringPath(this.geometry.centres[node], this.geometry.radius + beyond)).join("");
  }
}
