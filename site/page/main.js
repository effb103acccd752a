// Connects the parts of the page, and shows a first run.

import { Actions } from "./actions.js";
import { byId } from "./dom.js";
import { showMessage } from "./messages.js";
import { connectAlgorithm } from "./setup/algorithm.js";
import { Editor } from "./setup/editor.js";
import { connectFaults } from "./setup/faults.js";
import { connectFields } from "./setup/fields.js";
import { connectNetwork } from "./setup/network.js";
import { connectProblem } from "./setup/problem.js";
import { connectProgram } from "./setup/program.js";
import { connectSharing, connectVisit } from "./sharing.js";
import { connectTheme } from "./theme.js";
import { Workspace } from "./workspace.js";

const workspace = new Workspace();
const actions = new Actions(workspace, new Editor(workspace));
const isCatalogue = () => workspace.experiment.settings.subject === "catalogue";

/** An algorithm of the catalogue is shown at once. A program runs only when it is asked to, since it may never end. */
function refresh() {
  if (isCatalogue()) actions.perform("run");
  else if (workspace.needsConsent) actions.invite("Read the link's code. Nothing runs until you press “Run this code”.");
  else actions.invite("Make the protocol your own. Run shows one run of it, Check tries every order of steps, and Grade gives it marks.");
}

async function open() {
  try {
    await workspace.open();
  } catch (error) {
    actions.invite("");
    return showMessage(`this link cannot be opened: ${/** @type {Error} */ (error).message}. Your own work is as you left it.`);
  }
  // A check or a sweep that was too long must not come back with every reload, but a link asks for its own.
  if (isCatalogue() && (workspace.visit || workspace.experiment.action === "steer")) actions.repeat();
  else refresh();
}

connectTheme();
connectAlgorithm(workspace);
connectProgram(workspace);
connectProblem(workspace);
connectNetwork(workspace, () => isCatalogue() && refresh());
connectFaults(workspace);
connectFields(workspace);
connectSharing(workspace);
connectVisit(workspace, actions);

document.addEventListener("change", ({ target }) => {
  const { name } = /** @type {HTMLInputElement} */ (target);
  if (name === "subject" || (isCatalogue() && ["algorithm", "network"].includes(name))) refresh();
});
byId("reseed").addEventListener("click", () => isCatalogue() && refresh());
addEventListener("hashchange", open);
open();
