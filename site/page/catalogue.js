// The algorithms, as `list` and `explain` tell of them, and the families of networks.

import entries from "generated/catalogue.json";

/**
 * @typedef {object} Entry
 * @property {string} name
 * @property {string} family
 * @property {string} summary
 * @property {string[]} needs
 * @property {string} bound
 * @property {string} example
 * @property {{name: string, default: string, help: string}[]} parameters
 * @property {string} rules
 */

export const CATALOGUE = new Map(entries.map((entry) => [entry.name, entry]));

/** What the size of each family means, and one that is small enough to follow. @type {Map<string, {measure: string, size: string}>} */
export const SHAPES = new Map([
  ["ring", { measure: "Nodes", size: "6" }],
  ["path", { measure: "Nodes", size: "6" }],
  ["star", { measure: "Nodes", size: "6" }],
  ["tree", { measure: "Nodes", size: "8" }],
  ["complete", { measure: "Nodes", size: "4" }],
  ["chordal", { measure: "Nodes", size: "7" }],
  ["bipartite", { measure: "Nodes on each side", size: "3" }],
  ["grid", { measure: "Width x height", size: "4x3" }],
  ["torus", { measure: "Nodes along a side", size: "4" }],
  ["hypercube", { measure: "Dimensions", size: "3" }],
  ["random", { measure: "Nodes, links", size: "8,12" }],
]);

/** The option for each kind of fault, with an example of its value and what that means. */
export const FAULTS = new Map([
  ["crash", { example: "3@5ms", meaning: "ID@TIME. An ID may also be a label, or leader." }],
  ["restart", { example: "3@50ms", meaning: "ID@TIME. It comes back with what it had stored." }],
  ["pause", { example: "3@5ms..50ms", meaning: "ID@SPAN. The node takes no step meanwhile." }],
  ["partition", { example: "1,2@5ms..50ms", meaning: "IDS@SPAN. These are cut off from the rest." }],
  ["cut", { example: "1,2@5ms..50ms", meaning: "FROM,TO@SPAN. Nothing passes that way." }],
  ["loss", { example: "0.05", meaning: "The chance that a message is lost, perhaps @SPAN." }],
  ["duplicate", { example: "0.05", meaning: "The chance that a message arrives twice, perhaps @SPAN." }],
  ["slow", { example: "100ms@5ms..50ms", meaning: "TIME@SPAN. Messages are held up by up to so long." }],
]);
