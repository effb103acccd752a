// An experiment as the part of an address after `#`, which no host ever sees.

import { fromBase64, toBase64 } from "./bytes.js";
import { otherOptions } from "./command.js";
import { isDraft, reviveExperiment } from "./experiment.js";
/** @import { Draft, Experiment, Settings } from "./experiment.js" */

/** @typedef {{experiment: Experiment, draft: Draft | null}} Shared */

/** The version of the format. What follows is JSON, deflated with a checksum, in base64url. */
const PREFIX = "#1.";
/** Browsers open no address that is much longer. */
const MOST_CHARS = 1_000_000;
const MOST_UNPACKED_BYTES = 32 << 20;

/** The reader of a link is offered its command line, and a terminal would run whatever these options say. @param {Settings} settings */
function refuseCommands(settings) {
  const option = otherOptions(settings).map((word) => word.split("=")[0]).find((name) => name === "--exec" || name === "--judge");
  if (option) throw new Error(`a link's other options cannot have \`${option}\`, which names a command to run; a judge belongs in an assignment`);
}

/** Only what the `experiment` uses goes in. @param {Experiment} experiment @param {Draft} draft */
export async function writeLink({ settings, file, drawing, assignment, ...rest }, draft) {
  refuseCommands(settings);
  const isProgram = settings.subject === "program";
  const experiment = {
    ...rest,
    settings: { ...settings, problem: isProgram ? settings.problem : undefined },
    file: settings.network === "file" ? file : undefined,
    drawing: settings.network === "drawing" ? drawing : undefined,
    assignment: isProgram && settings.problem === "assignment" ? assignment : undefined,
  };
  const json = new Blob([JSON.stringify({ experiment, draft: isProgram ? draft : null })]);
  const packed = await new Response(json.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const text = toBase64(new Uint8Array(packed)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  if (text.length > MOST_CHARS) throw new Error("this experiment's files are too large for a link; hand them out beside it");
  return PREFIX + text;
}

/** It throws an error that says what is wrong with the link. @param {string} hash @returns {Promise<Shared>} */
export async function readLink(hash) {
  if (!hash.startsWith(PREFIX)) {
    throw new Error(/^#\d+\./.test(hash) ? "it was made by a later release of the site" : "what follows its # is no experiment");
  }
  const data = await unpack(hash.slice(PREFIX.length)).catch((error) => {
    throw error instanceof RangeError ? error : new Error("it is cut short or changed, as a mail or chat program may do; ask for it again");
  });
  const experiment = reviveExperiment(data?.experiment);
  refuseCommands(experiment.settings);
  // Programs come only with a draft, for which the reader is asked.
  if (experiment.settings.subject !== "program") {
    if (experiment.assignment.length > 0) throw new Error("it has an assignment, but no program");
    return { experiment, draft: null };
  }
  if (!isDraft(data.draft)) throw new Error("its program is missing");
  return { experiment, draft: data.draft };
}

/** @param {string} text */
async function unpack(text) {
  const packed = new Blob([fromBase64(text.replaceAll("-", "+").replaceAll("_", "/"))]);
  const reader = packed.stream().pipeThrough(new DecompressionStream("deflate")).getReader();
  const chunks = [];
  for (let size = 0, next = await reader.read(); !next.done; next = await reader.read()) {
    size += next.value.length;
    if (size > MOST_UNPACKED_BYTES) throw new RangeError(`it unpacks to more than ${MOST_UNPACKED_BYTES >> 20} MiB`);
    chunks.push(next.value);
  }
  return JSON.parse(await new Blob(chunks).text());
}
