// Choosing a network: a family, a file or a drawing.

import { CATALOGUE, SHAPES } from "../catalogue.js";
import { unpack } from "../command.js";
import { byId, field, option } from "../dom.js";
import { showMessage, showStatus } from "../messages.js";
import { READER, work } from "../work.js";
import { draw } from "./drawing.js";
import { connectOpening, readFile } from "./files.js";
/** @import { Workspace } from "../workspace.js" */

/** @param {Workspace} workspace @param {() => void} onNew Called when a file or a drawing has become the network. */
export function connectNetwork(workspace, onNew) {
  connectOpening("open-network", "network-file", async ([opened]) => {
    const file = await readFile(opened);
    const outcome = await work({ words: ["topology", file.name], files: unpack([file]), programs: {} }, READER);
    if (!outcome) return;
    // It is offered even so, since an option such as `--ends` may be all that it needs.
    if (outcome.error !== null) {
      if (workspace.experiment.settings.network !== "file") workspace.set({}, { file });
      return showMessage(`cannot read the network in ${outcome.error}`);
    }
    workspace.set({ network: "file", weight: "" }, { file });
    showStatus(outcome.output);
    onNew();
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
