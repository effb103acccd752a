// What a program is held to: its own promises, an algorithm's problem, or an assignment.

import { fromBase64 } from "../bytes.js";
import { CATALOGUE } from "../catalogue.js";
import { byId, field, option } from "../dom.js";
import { isProgram } from "../examples.js";
import { showStatus } from "../messages.js";
import { algorithmOptions } from "./algorithm.js";
import { connectOpening, readFile } from "./files.js";
import { assignmentView, demandsView } from "./rules.js";
/** @import { Workspace } from "../workspace.js" */

/** @param {{name: string}} file */
const isAssignment = ({ name }) => /\.toml$/i.test(name);

/** @param {Workspace} workspace */
export function connectProblem(workspace) {
  connectOpening("open-assignment", "assignment-file", async (opened) => {
    const files = await Promise.all(opened.map(readFile));
    const [assignment, another] = files.filter(isAssignment);
    if (!assignment || another) throw new Error("an assignment is one .toml file; choose it together with any networks and judge that it names");
    workspace.set({ problem: "assignment" }, { assignment: [assignment, ...files.filter((file) => file !== assignment)] });
    showStatus(`${assignment.name} is open. Press Grade.`);
  });

  const file = option("assignment");
  field("problem").append(option("", "its own promises"), file, ...algorithmOptions());
  /** @type {unknown} */
  let shown;
  workspace.views.push(() => {
    const { settings, assignment } = workspace.experiment;
    const [first, ...others] = assignment;
    const isOwnFile = settings.problem === "assignment";
    Object.assign(file, { textContent: first?.name, hidden: !first, disabled: !first });
    byId("assignment-files").textContent = isOwnFile && others.length > 0 ? `with ${others.map(({ name }) => name).join(", ")}` : "";
    byId("winner").hidden = settings.problem === "";

    const entry = CATALOGUE.get(settings.problem);
    const source = isOwnFile ? assignment : entry;
    if (shown === source) return;
    shown = source;
    const isOpen = byId("demands").querySelector("[open]") !== null;
    // A judge is code too, which the reader of a link may want to see.
    const text = () => assignment.filter((each) => each === first || isProgram(each.name)).map(textOf).join("\n");
    byId("demands").replaceChildren(...(isOwnFile ? [assignmentView(text(), isOpen)] : entry ? [demandsView(entry.rules, isOpen)] : []));
  });
}

/** @param {import("../experiment.js").OpenedFile} file */
const textOf = ({ name, base64 }) => `── ${name} ──\n${new TextDecoder().decode(fromBase64(base64))}`;
