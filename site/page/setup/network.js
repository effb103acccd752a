// Choosing a network: a family, a file or a drawing.

import { CATALOGUE, SHAPES } from "../catalogue.js";
import { readingOptions, unpack } from "../command.js";
import { byId, field, option } from "../dom.js";
import { showMessage, showStatus } from "../messages.js";
import { READER, work } from "../work.js";
import { draw } from "./drawing.js";
import { connectOpening, readFile } from "./files.js";
/** @import { OpenedFile } from "../experiment.js" */
/** @import { Workspace } from "../workspace.js" */

/** @param {Workspace} workspace @param {() => void} onNew Called when a file or a drawing has become the network. */
export function connectNetwork(workspace, onNew) {
  /** The last file, if it could not be read, and the options that its error names. @type {{file: OpenedFile, fixes: string[]} | null} */
  let refused = null;

  connectOpening("open-network", "network-file", async ([opened]) => {
    refused = null;
    const file = await readFile(opened);
    const read = (/** @type {string[]} */ options) => work({ words: ["topology", file.name, ...options], files: unpack([file]), programs: {} }, READER);
    // The options may be meant for an earlier file, so they are tried second.
    let outcome = await read([]);
    const options = outcome?.error ? readingOptions(workspace.experiment.settings) : [];
    if (options.length > 0) outcome = await read(options);
    if (!outcome) return;
    if (outcome.error !== null) {
      refused = { file, fixes: outcome.error.match(/(?<=`)--[a-z-]+/g) ?? [] };
      const where = refused.fixes.length > 0 ? ". Options go under “More options”" : "";
      return showMessage(`cannot read the network in ${outcome.error}${where}`);
    }
    workspace.set({ network: "file", weight: "" }, { file });
    showStatus(outcome.output);
    onNew();
  });

  // A refused file may be junk, so it replaces the last one only once the reader types a fix for it.
  field("others").addEventListener("input", () => {
    const others = field("others").value;
    if (!refused?.fixes.some((fix) => others.includes(fix))) return;
    workspace.set({ network: "file", weight: "", others }, { file: refused.file });
    refused = null;
  });

  byId("draw").onclick = async () => {
    const drawing = await draw(workspace.experiment.drawing);
    if (!drawing) return;
    workspace.set({ network: "drawing" }, { drawing });
    onNew();
  };

  const [usual, file, drawing] = [option(""), option("file"), option("drawing", "your drawing")];
  field("network").append(usual, ...Array.from(SHAPES.keys(), (shape) => option(shape)), file, drawing);
  workspace.views.push(() => {
    const { experiment } = workspace;
    const { subject, algorithm, network } = experiment.settings;
    usual.textContent = subject === "catalogue" ? `its example, ${CATALOGUE.get(algorithm)?.example}` : "its example";
    Object.assign(file, { textContent: experiment.file?.name, hidden: !experiment.file, disabled: !experiment.file });
    Object.assign(drawing, { hidden: experiment.drawing.nodes.length === 0, disabled: experiment.drawing.nodes.length === 0 });
    byId("size").hidden = !SHAPES.has(network);
    byId("size-words").textContent = SHAPES.get(network)?.measure ?? "";
    byId("weight").hidden = network !== "file";
    field("network").parentElement?.classList.toggle("whole", !SHAPES.has(network) && network !== "file");
  });
}
