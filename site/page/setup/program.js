// Where the editor's text comes from and goes to: examples, and files.

import { byId, field, option } from "../dom.js";
import { EXAMPLES, examplesIn, isProgram, languageOf } from "../examples.js";
import { downloadLink } from "../results/terminal.js";
import { connectOpening } from "./files.js";
/** @import { Draft } from "../experiment.js" */
/** @import { Workspace } from "../workspace.js" */

const MOST_BYTES = 500_000;

/** Asks before the reader's work is lost, unless it is only an example. @param {Draft} old @param {Draft} next */
export function mayReplace(old, next) {
  return [...EXAMPLES, next].some(({ code }) => code === old.code) || confirm(`Replace your draft ${old.name} with ${next.name}? Save it first if you want to keep it.`);
}

/** @param {Workspace} workspace */
export function connectProgram(workspace) {
  /** Says whether it did. @param {Draft} draft */
  function replaceDraft(draft) {
    const isWanted = mayReplace(workspace.visit?.draft ? workspace.draft : workspace.ownDraft(languageOf(draft.name)), draft);
    if (isWanted) workspace.edit(draft);
    return isWanted;
  }

  const examples = /** @type {HTMLSelectElement} */ (byId("example"));
  examples.onchange = () => {
    const example = EXAMPLES.find(({ name }) => name === examples.value);
    examples.value = "";
    if (example && replaceDraft({ name: example.name, code: example.code })) workspace.set({ problem: example.problem, winner: "", network: "" });
  };

  connectOpening("open-program", "program-file", async ([file]) => {
    if (!isProgram(file.name)) throw new Error(`\`${file.name}\` is no program that a browser can run; open a .py or a .mjs file`);
    if (file.size > MOST_BYTES) throw new Error(`\`${file.name}\` is too large for a protocol, which may have ${MOST_BYTES / 1000} kB`);
    // The name is a word of a command within a command, so it is kept plain.
    replaceDraft({ name: file.name.replace(/^\W|[^\w.-]/g, "_"), code: await file.text() });
  });

  byId("save-program").onclick = () => downloadLink(workspace.draft.name, workspace.draft.code).click();
  // Another tab may have changed the draft.
  addEventListener("storage", () => workspace.show());

  let listed = "";
  workspace.views.push(() => {
    const { language } = workspace.experiment.settings;
    const where = workspace.isUnsaved ? ": this browser does not keep it, so save it" : workspace.visit?.draft ? ", from a link" : "";
    byId("file-name").textContent = workspace.draft.name + where;
    field("language").disabled = Boolean(workspace.visit?.draft);
    if (listed !== language) examples.replaceChildren(option("", "Start from…"), ...examplesIn((listed = language)).map(({ name, title }) => option(name, title)));
  });
}
