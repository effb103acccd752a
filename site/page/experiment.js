// All that describes an experiment. It is plain data, which a link or the browser's storage can hold.

import { CATALOGUE, FAULTS, SHAPES } from "./catalogue.js";

/**
 * @typedef {{name: string, base64: string}} OpenedFile
 * @typedef {{name: string, code: string}} Draft
 * @typedef {{nodes: {label: string, x: number, y: number}[], links: {source: string, target: string, weight: number}[]}} Drawing
 * @typedef {ReturnType<typeof usualExperiment>} Experiment
 * @typedef {Experiment["settings"]} Settings
 */

export const usualExperiment = () => ({
  /** The fields of the form, by their names. An option that is left empty is not given. */
  settings: {
    subject: "catalogue",
    algorithm: "chang-roberts",
    language: "python",
    /** An algorithm's name, `assignment`, or nothing for the program's own promises. */
    problem: "chang-roberts",
    winner: "",
    /** A family, `file`, `drawing`, or nothing for the algorithm's example. */
    network: "",
    size: "",
    weight: "",
    ids: "",
    links: "",
    seed: "1",
    delay: "",
    initiators: "",
    stagger: "",
    chaos: "",
    until: "",
    runs: "100",
    unchecked: "",
    others: "",
  },
  /** The subcommand that was last asked for. */
  action: "run",
  /** The algorithm's, as names and values. @type {[string, string][]} */
  parameters: [],
  /** Options and their values. @type {[string, string][]} */
  faults: [],
  /** The scheduler's steps, each by its place among the choices. @type {number[]} */
  picks: [],
  /** @type {OpenedFile | null} */
  file: null,
  /** @type {Drawing} */
  drawing: { nodes: [], links: [] },
  /** Its TOML file first, and then those that it names. @type {OpenedFile[]} */
  assignment: [],
});

/** @typedef {(value: any) => boolean} Test */
/** @type {Test} */
const isText = (value) => typeof value === "string";
/** @param {Iterable<string>} values @returns {Test} */
const oneOf = (values) => (value) => [...values].includes(value);
/** @param {Test} test @returns {Test} */
const listOf = (test) => (value) => Array.isArray(value) && value.every(test);
/** @param {Record<string, Test>} tests @returns {Test} */
const recordOf = (tests) => (value) => Object.entries(tests).every(([key, test]) => test(value?.[key]));

/** The command would take a name that begins with a minus for an option. */
const isFile = recordOf({ name: (name) => isText(name) && !name.startsWith("-"), base64: (text) => isText(text) && text.length % 4 === 0 && /^[A-Za-z0-9+/]*={0,2}$/.test(text) });
export const isDraft = recordOf({ name: (name) => isText(name) && /^\w[\w.-]*\.(py|mjs|js)$/.test(name), code: isText });

/** @type {Record<string, Test>} */
const SETTINGS = {
  subject: oneOf(["catalogue", "program"]),
  algorithm: oneOf([...CATALOGUE.keys()]),
  language: oneOf(["python", "javascript"]),
  problem: oneOf(["", "assignment", ...CATALOGUE.keys()]),
  network: oneOf(["", "file", "drawing", ...SHAPES.keys()]),
};

/** @type {Record<string, Test>} */
const PARTS = {
  action: oneOf(["run", "check", "sweep", "steer", "grade"]),
  parameters: listOf(recordOf({ 0: isText, 1: isText })),
  faults: listOf(recordOf({ 0: oneOf([...FAULTS.keys()]), 1: isText })),
  picks: listOf(Number.isInteger),
  file: (file) => file === null || isFile(file),
  drawing: recordOf({
    nodes: listOf(recordOf({ label: isText, x: Number.isFinite, y: Number.isFinite })),
    links: listOf(recordOf({ source: isText, target: isText, weight: Number.isFinite })),
  }),
  assignment: listOf(isFile),
};

/** The experiment in `data`, which is as usual wherever that is silent. It throws if a part makes no sense. @param {any} data @returns {Experiment} */
export function reviveExperiment(data) {
  /** @template {object} T @param {T} usual @param {any} given @param {Record<string, Test>} tests @returns {T} */
  function amend(usual, given, tests) {
    const entries = Object.entries(usual).map(([key, value]) => [key, given?.[key] ?? value]);
    for (const [key, value] of entries) {
      if (!(tests[key] ?? isText)(value)) throw new Error(`its ${key} cannot be ${JSON.stringify(value).slice(0, 60)}`);
    }
    return Object.fromEntries(entries);
  }
  const { settings, ...parts } = usualExperiment();
  const experiment = { settings: amend(settings, data?.settings, SETTINGS), ...amend(parts, data, PARTS) };

  const { network, problem } = experiment.settings;
  const labels = new Set(experiment.drawing.nodes.map(({ label }) => label));
  if (network === "file" && !experiment.file) throw new Error("its network's file is missing");
  if (problem === "assignment" && experiment.assignment.length === 0) throw new Error("its assignment is missing");
  if (!experiment.drawing.links.every(({ source, target }) => labels.has(source) && labels.has(target))) throw new Error("its drawing has a link to no node");
  return experiment;
}
