// An experiment as a use of the `hustings` command. The page runs the very words that it shows.

import { join, split } from "shlex";
import { fromBase64 } from "./bytes.js";
import { isProgram, languageOf } from "./examples.js";
/** @import { Job } from "../worker/types.js" */
/** @import { Draft, Experiment, OpenedFile, Settings } from "./experiment.js" */

export const PAGE = "replay.html";
const SCHEDULE = "schedule.jsonl";
const DRAWING = "drawing.json";

/** @param {string} option @param {string} value */
function given(option, value) {
  const trimmed = value.trim();
  // After a blank, a value that begins with a minus would be taken for an option.
  return trimmed === "" ? [] : trimmed.startsWith("-") ? [`--${option}=${trimmed}`] : [`--${option}`, trimmed];
}

/** @param {Settings} settings @param {(keyof Settings)[]} names */
const options = (settings, names) => names.flatMap((name) => given(name, settings[name]));

/** @param {Experiment} experiment @param {Draft} draft */
function subject({ settings, assignment }, { name }) {
  if (settings.subject === "catalogue") return [settings.algorithm];
  const problem = settings.problem === "assignment" ? assignment[0].name : settings.problem;
  const exec = ["--exec", `${languageOf(name) === "python" ? "python3" : "node"} ${name}`];
  return problem ? [problem, ...exec, ...options(settings, ["winner"])] : exec;
}

/** @param {Experiment} experiment */
function topology({ settings: { network, size }, file }) {
  if (network === "file") return file?.name ?? "";
  return network === "drawing" ? DRAWING : network && `${network}:${size.replaceAll(" ", "")}`;
}

/** @param {Settings} settings */
function fileOptions(settings) {
  return settings.network === "file" ? options(settings, ["weight"]) : [];
}

/** @param {Settings} settings */
export function otherOptions({ others }) {
  try {
    return split(others);
  } catch {
    throw new Error("a quote in the other options is never closed");
  }
}

/** Those of the other options that say how to read a network's file. @param {Settings} settings */
export function readingOptions(settings) {
  const hasValue = /^--(format|weight|ends)$/;
  return otherOptions(settings).filter((word, place, all) => /^--(format|weight|ends|no-header|largest-component)(=|$)/.test(word) || hasValue.test(all[place - 1]));
}

/** @param {Experiment} experiment @param {Draft} draft */
function words(experiment, draft) {
  const { action, settings, parameters, faults, picks } = experiment;
  const command = [action, ...subject(experiment, draft)];
  if (action === "grade") {
    if (settings.problem === "") throw new Error("a grade needs a problem; choose an algorithm to hold the protocol to, or open an assignment");
    return command;
  }
  if (settings.subject === "catalogue") command.push(...parameters.flatMap(([name, value]) => (value.trim() ? given("set", `${name}=${value.trim()}`) : [])));
  command.push(...given("topology", topology(experiment)), ...fileOptions(settings), ...options(settings, ["ids", "links", "initiators", "stagger", "seed"]));
  if (action === "steer") {
    command.push(...given("picks", picks.join(",")), "--trace", SCHEDULE);
  } else {
    // A check tries every order of steps, whatever the delays.
    command.push(...options(settings, action === "check" ? ["until"] : ["delay", "until"]));
    command.push(...faults.flatMap(([kind, value]) => given(kind, value)), ...(settings.chaos ? ["--chaos"] : []));
  }
  if (action === "sweep") command.push(...options(settings, ["runs"]));
  return [...command, ...(settings.unchecked ? ["--unchecked"] : []), ...otherOptions(settings), "--html", PAGE];
}

/** @param {OpenedFile[]} files */
export const unpack = (files) => Object.fromEntries(files.map(({ name, base64 }) => [name, fromBase64(base64)]));

/** @param {Experiment} experiment @param {Draft} draft @returns {Job} */
export function jobOf(experiment, draft) {
  const { action, settings, file, drawing, assignment } = experiment;
  const isOwn = settings.subject === "program";
  const files = unpack(isOwn && settings.problem === "assignment" ? assignment : []);
  const judges = Object.entries(files).filter(([name]) => isProgram(name));
  const programs = Object.fromEntries(judges.map(([name, bytes]) => [name, new TextDecoder().decode(bytes)]));
  if (isOwn) programs[draft.name] = draft.code;
  if (action !== "grade" && settings.network === "file" && file) Object.assign(files, unpack([file]));
  if (action !== "grade" && settings.network === "drawing") {
    // On the sheet y grows downwards, and in a file upwards.
    const nodes = drawing.nodes.map(({ label, x, y }) => ({ id: label, x, y: -y }));
    files[DRAWING] = new TextEncoder().encode(JSON.stringify({ nodes, links: drawing.links }));
  }
  return { words: words(experiment, draft), files, programs };
}

/** The words that replay the scheduler's steps at a terminal, which has no `steer`. @param {Experiment} experiment @param {Draft} draft */
export function scheduleWords(experiment, draft) {
  const { settings } = experiment;
  return ["run", ...subject(experiment, draft), "--schedule", SCHEDULE, ...fileOptions(settings), ...otherOptions(settings), "--html", PAGE];
}

/** @param {string[]} words */
export const commandLine = (words) => join(["hustings", ...words]);

/** The words of a command line that the lab has suggested for a failure's page. @param {string} line */
export const wordsOf = (line) => split(line).slice(1, -1).concat(PAGE);
