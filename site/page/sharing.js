// Giving a link, and what the reader of a link with code is asked.

import { buttonById, byId, connectCopy, dialogById } from "./dom.js";
import { isProgram, languageOf } from "./examples.js";
import { writeLink } from "./link.js";
import { showMessage } from "./messages.js";
import { mayReplace } from "./setup/program.js";
/** @import { Actions } from "./actions.js" */
/** @import { Workspace } from "./workspace.js" */

/** @param {Workspace} workspace */
export function connectSharing(workspace) {
  const link = /** @type {HTMLInputElement} */ (byId("link"));
  connectCopy(byId("copy-link"), link);
  byId("share").onclick = async () => {
    const { experiment, draft } = workspace;
    try {
      link.value = new URL(await writeLink(experiment, draft), location.href).href;
    } catch (error) {
      return showMessage(error);
    }
    const code = experiment.settings.subject === "program" ? " It holds your code too, which its reader can see, and is asked about before it runs." : "";
    byId("sharing-words").textContent = `The link holds the whole experiment: the network, the seed, the faults and any steps that you chose.${code}`;
    dialogById("sharing").showModal();
    link.select();
  };
}

/** @param {Workspace} workspace @param {Actions} actions */
export function connectVisit(workspace, actions) {
  const judges = () => workspace.experiment.assignment.map(({ name }) => name).filter(isProgram);

  byId("allow").onclick = () => {
    if (workspace.visit) workspace.visit.isAllowed = true;
    workspace.show();
    byId("actions").querySelector("button")?.focus();
    actions.repeat();
  };

  /** @param {boolean} takeCode */
  function end(takeCode) {
    const { draft, visit } = workspace;
    if (takeCode && !mayReplace(workspace.ownDraft(languageOf(draft.name)), draft)) return;
    const isJudgeAllowed = () => visit?.isAllowed || judges().length === 0 || confirm(`The link's assignment has code of its own, ${judges().join(" and ")}. May that run beside yours?`);
    if (!isJudgeAllowed()) workspace.set({ problem: "" }, { assignment: [] });
    workspace.endVisit(takeCode);
    actions.invite(takeCode ? `${draft.name} is your draft now.` : "Your own draft is back, with the link's settings.");
  }
  byId("adopt").onclick = () => end(true);
  byId("decline").onclick = () => end(false);
  byId("revert").onclick = () => {
    const original = workspace.visit?.draft;
    if (original && confirm("Go back to the code as the link has it? Save yours first if you want to keep it.")) workspace.edit(original);
  };

  workspace.views.push(() => {
    const { visit, experiment } = workspace;
    byId("visit").hidden = !visit?.draft || experiment.settings.subject !== "program";
    if (!visit?.draft) return;
    const isChanged = workspace.draft.code !== visit.draft.code;
    const names = [workspace.draft.name + (isChanged ? " with your changes" : ""), ...judges()].join(" and ");
    byId("visit-words").textContent = visit.isAllowed
      ? "You are working on a link's code. This browser keeps your changes for whenever you open the link, and your own draft is untouched."
      : `This link brings code, ${names}, which runs only if you say so. Your own draft is untouched.`;
    buttonById("allow").hidden = visit.isAllowed;
    buttonById("revert").hidden = !isChanged;
  });
}
