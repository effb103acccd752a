// Run, check, sweep, steer and grade: from the experiment to a job, and from its outcome to the page.

import { jobOf, PAGE, scheduleWords, wordsOf } from "./command.js";
import { button, byId, form, html } from "./dom.js";
import { clearMessages, showMessage, showStatus } from "./messages.js";
import { gradeView } from "./results/grade.js";
import { showLastStep, showReplay } from "./results/replay.js";
import { showScheduler } from "./results/scheduler.js";
import { showTerminal } from "./results/terminal.js";
import { verdictView } from "./results/verdict.js";
import { preparePython, READER, stop, work } from "./work.js";
/** @import { Job, Outcome } from "../worker/types.js" */
/** @import { Editor } from "./setup/editor.js" */
/** @import { Workspace } from "./workspace.js" */

export const newSeed = () => String(Math.floor(Math.random() * 1e6));

export class Actions {
  #workspace;
  #editor;

  /** @param {Workspace} workspace @param {Editor} editor */
  constructor(workspace, editor) {
    this.#workspace = workspace;
    this.#editor = editor;
    form.onsubmit = async (event) => {
      event.preventDefault();
      await this.perform(/** @type {HTMLButtonElement | null} */ (event.submitter)?.value ?? "run");
      byId("results").scrollIntoView({ block: "nearest" });
    };
    // An earlier result would pass for that of the work which was stopped.
    byId("stop").onclick = () => {
      this.invite(workspace.experiment.settings.subject === "program" ? "Stopped. If it never got on, look for an endless loop in the protocol." : "Stopped.");
    };
    byId("editor").addEventListener("keydown", () => {
      if (workspace.experiment.settings.language === "python") preparePython(this.#owner);
    });
    workspace.views.push(() => {
      for (const each of byId("actions").querySelectorAll("button[form]")) each.toggleAttribute("disabled", workspace.needsConsent);
    });
  }

  /** Whose programs would run now. */
  get #owner() {
    const { visit } = this.#workspace;
    return visit?.draft ? visit : READER;
  }

  /** Does again what was last done, or what a link asks for. */
  repeat() {
    const { action, picks, settings } = this.#workspace.experiment;
    return this.perform(action === "grade" && settings.subject !== "program" ? "run" : action, picks);
  }

  /** Empties the results, and says what to do next. @param {string} words */
  invite(words) {
    stop();
    byId("findings").replaceChildren();
    byId("terminal").hidden = true;
    showReplay(undefined);
    showStatus(words);
  }

  /** @param {string} action @param {number[]} picks */
  async perform(action, picks = []) {
    const workspace = this.#workspace;
    if (workspace.needsConsent) return;
    // A command line or a link without a seed would give another run.
    if (workspace.experiment.settings.seed.trim() === "") workspace.set({ seed: newSeed() });
    workspace.change({ action, picks });
    const { experiment, draft } = workspace;
    let job;
    try {
      job = jobOf(experiment, draft);
    } catch (error) {
      return showMessage(error);
    }
    const owner = this.#owner;
    const outcome = await this.#execute(job, owner, action === "steer" ? scheduleWords(experiment, draft) : job.words);
    if (!outcome) return;

    const { result, written } = outcome;
    if (action === "steer") {
      // If the form has changed since, the choices on show are those of another experiment.
      const go = (/** @type {number[]} */ picks) => this.perform("steer", workspace.experiment.settings === experiment.settings ? picks : []);
      const isUnfinished = showScheduler(result, picks, go);
      return showLastStep(written[PAGE], isUnfinished);
    }
    if (result === null || action === "run") byId("findings").replaceChildren();
    else if (action === "grade") byId("findings").replaceChildren(...gradeView(result, (line) => this.#watch({ ...job, words: wordsOf(line) }, owner)));
    else byId("findings").replaceChildren(verdictView(action, outcome, PAGE in written));
    showReplay(written[PAGE]);
  }

  /** Shows the page of a failure beneath its grade. @param {Job} job @param {unknown} owner */
  async #watch(job, owner) {
    const outcome = await this.#execute(job, owner, job.words);
    if (!outcome) return;
    showReplay(outcome.written[PAGE]);
    byId("replay").scrollIntoView({ block: "nearest" });
  }

  /** @param {Job} job @param {unknown} owner @param {string[]} words Those to show for it. */
  async #execute(job, owner, words) {
    const outcome = await work(job, owner);
    if (outcome) {
      this.#tell(outcome);
      showTerminal(words, job, outcome);
    }
    return outcome;
  }

  /** Tells of an error, and points to the line of an exception. @param {Outcome} outcome */
  #tell({ error, exception }) {
    clearMessages();
    const line = exception?.file === this.#workspace.draft.name ? exception.line : null;
    this.#editor.mark(line, exception?.message ?? "");
    if (exception) {
      const place = line ? button([`${exception.file}, line ${line}`], () => this.#editor.goTo(line), { class: "link" }) : `${exception.file}, line ${exception.line ?? "unknown"}`;
      const headline = html("h3", {}, [place, `: ${exception.message}`]);
      showMessage(error ?? "", [headline]);
    } else if (error !== null) {
      showMessage(error);
    }
  }
}
