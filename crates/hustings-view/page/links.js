// The links, each as its two ends now see it.

import { set, svg } from "./dom.js";
/** @import { Geometry } from "./geometry.js" */
/** @import { Run, Way } from "./run.js" */
/** @import { Standing } from "./types.js" */

/** A path for each class. @param {string[]} names */
export function paths(...names) {
  return Object.fromEntries(names.map((name) => [name, svg("path", { class: name })]));
}

export class Links {
  below = paths("links", "unused", "chosen-links", "severed", "in-use");
  saplings = svg("g");
  above = paths("tree", "arrows", "directions");
  /** Trees change often, and are painted apart from the mass of links. */
  layers = [svg("svg", {}, Object.values(this.below)), svg("svg", {}, [this.saplings, ...Object.values(this.above)])];
  /** The path of each link. @type {string[]} */
  curves = [];

  /** @param {Run} run */
  constructor(run) {
    this.run = run;
  }

  /** @param {Geometry} geometry */
  place(geometry) {
    const { nodes, links } = this.run.replay.drawing;
    this.curves = links.map((_, link) => geometry.path(link));
    this.below.links.classList.toggle("dense", links.length > 4 * nodes.length || geometry.radius < 5);
  }

  /** @param {SVGElement} path @param {{link: number}[]} ways */
  draw(path, ways) {
    return set(path, { d: ways.map(({ link }) => this.curves[link]).join("") });
  }

  /** @param {Geometry} geometry @param {number} count @param {Standing[]} standings */
  show(geometry, count, standings) {
    const { run, below, above } = this;
    const ends = run.linkStates(count);
    const having = (/** @type {string[]} */ ...states) => ends.filter(({ state }) => states.includes(state));
    // Short of halfway, so that two can face each other, and clear of any weight.
    const share = run.replay.weighted ? 0.06 : 0.4;
    const arrows = (/** @type {Way[]} */ ways) => (geometry.radius < 5 ? "" : ways.map((way) => geometry.arrow(way, share)).join(""));

    const unused = new Set(having("rejected", "pruned").map(({ way }) => way.link));
    const all = this.curves.map((_, link) => ({ link }));
    this.draw(below.links, all.filter(({ link }) => !unused.has(link)));
    this.draw(below.unused, all.filter(({ link }) => unused.has(link)));
    // While the news that a link has turned is on its way, both ends claim it. The later one is right.
    const directed = new Map(having("directed").sort((a, b) => a.step - b.step).map(({ way }) => [way.link, way]));
    set(above.directions, { d: arrows([...directed.values()].filter(({ link }) => !unused.has(link))) });

    const upwards = standings.flatMap(({ parent }, node) => run.ways[node][parent ?? -1] ?? []);
    const forNow = standings.flatMap(({ parent, branch }, node) => {
      const way = run.ways[node][(parent === null ? branch : null) ?? -1];
      return way ? [{ node, way, state: "parent" }] : [];
    });
    this.draw(above.tree, upwards);
    set(above.arrows, { d: arrows([...upwards, ...forNow.map(({ way }) => way)]) });
    const final = new Set(upwards.map(({ link }) => link));
    this.drawSaplings([...forNow, ...having("branch")].filter(({ way }) => !final.has(way.link)), standings);

    const used = standings.flatMap(({ role, drinks }, node) => (role === "eating" ? run.ways[node] : drinks.map((port) => run.ways[node][port])));
    this.draw(below["in-use"], used);
    const outages = run.outagesAt(count);
    const isSevered = (/** @type {number[]} */ [a, b]) =>
      outages.some(({ kind, nodes }) => (kind === "partition" ? nodes.has(a) !== nodes.has(b) : kind === "cut" && nodes.has(a) && nodes.has(b)));
    this.draw(below.severed, all.filter(({ link }) => isSevered(run.replay.drawing.links[link].nodes)));
  }

  /**
   * The links of trees that still grow, in the colours of their groups. Of two ends of one link, the later counts.
   * @param {{node: number, way: Way, state: string}[]} ends @param {Standing[]} standings
   */
  drawSaplings(ends, standings) {
    const byLink = new Map(ends.map((end) => [end.way.link, end]));
    const alike = Map.groupBy(byLink.values(), ({ node, state }) => `${state} ${standings[node].group}`);
    const drawn = Array.from(alike.values(), (own) => {
      const path = svg("path", { class: `sapling ${own[0].state}`, style: this.run.styleOf(standings[own[0].node]) });
      return this.draw(path, own.map(({ way }) => way));
    });
    if (drawn.length + this.saplings.childElementCount > 0) this.saplings.replaceChildren(...drawn);
  }
}
