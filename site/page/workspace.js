// The experiment and the code that are on show, and where changes to them are kept.
//
// The reader's own are kept for good. What a link brings is a *visit*, which replaces nothing until
// the reader says so. Changes to its experiment are kept for this tab. Changes to its code may be
// homework, so they are kept for good, under a key of the link's own.

import { examplesIn, languageOf } from "./examples.js";
import { isDraft, reviveExperiment, usualExperiment } from "./experiment.js";
import { readLink } from "./link.js";
import { forThisTab, lasting } from "./storage.js";
/** @import { Draft, Experiment, Settings } from "./experiment.js" */

/** Larger files are not kept, since they would take the room that drafts need. */
const MOST_KEPT_CHARS = 1_000_000;

/** A link ends in its checksum. @param {string} hash */
const keyOf = (hash) => `visit ${hash.slice(-16)}`;
const isReload = () => /** @type {PerformanceNavigationTiming} */ (performance.getEntriesByType("navigation")[0])?.type === "reload";

/** @param {unknown} data */
function reviveOrNull(data) {
  try {
    return data ? reviveExperiment(data) : null;
  } catch {
    return null;
  }
}

const ownExperiment = () => reviveOrNull(lasting.get("experiment")) ?? usualExperiment();

export class Workspace {
  /** @type {Experiment} */
  experiment = usualExperiment();
  /** Its draft is the link's, without the reader's changes. @type {{hash: string, draft: Draft | null, isAllowed: boolean} | null} */
  visit = null;
  /** Whether the browser has refused to keep the latest change to a draft. */
  isUnsaved = false;
  /** Each is called after any change. @type {(() => void)[]} */
  views = [];
  /** The drafts that the browser does not keep, by their keys. @type {Map<string, Draft>} */
  #unsaved = new Map();

  /** Takes up what the address holds, or else the reader's own work. It does so too if it throws for a broken link. */
  async open() {
    const { hash } = location;
    this.visit = null;
    this.experiment = ownExperiment();
    try {
      if (hash === "") return;
      const { experiment, draft } = await readLink(hash);
      // Whoever follows the link again wants its experiment back, but no change to code is ever dropped.
      this.experiment = reviveOrNull(isReload() && forThisTab.get(keyOf(hash))) ?? experiment;
      this.visit = { hash, draft, isAllowed: false };
      if (draft) this.experiment.settings.language = languageOf(this.draft.name);
    } finally {
      this.show();
    }
  }

  /** The code in the editor. */
  get draft() {
    return this.visit?.draft ? this.#draftAt(keyOf(this.visit.hash), this.visit.draft) : this.ownDraft(this.experiment.settings.language);
  }

  /** Whether what would run is a link's code, which the reader has not yet allowed. */
  get needsConsent() {
    return this.experiment.settings.subject === "program" && Boolean(this.visit?.draft) && !this.visit?.isAllowed;
  }

  /** @param {string} language */
  ownDraft(language) {
    const [{ name, code }] = examplesIn(language);
    return this.#draftAt(language, { name, code });
  }

  /** It is read anew each time, since another tab may have changed it. @param {string} key @param {Draft} original @returns {Draft} */
  #draftAt(key, original) {
    const kept = lasting.get(key);
    return this.#unsaved.get(key) ?? (isDraft(kept) ? kept : original);
  }

  /** @param {Draft} draft */
  edit(draft) {
    const language = languageOf(draft.name);
    const key = this.visit?.draft ? keyOf(this.visit.hash) : language;
    this.isUnsaved = !lasting.set(key, draft);
    if (this.isUnsaved) this.#unsaved.set(key, draft);
    else this.#unsaved.delete(key);
    this.set({ language });
  }

  /** @param {Partial<Settings>} settings @param {Partial<Experiment>} parts */
  set(settings, parts = {}) {
    // The scheduler's picks mean something only among the choices that they were made from.
    this.change({ picks: [], ...parts, settings: { ...this.experiment.settings, ...settings } });
  }

  /** @param {Partial<Experiment>} parts */
  change(parts) {
    this.experiment = { ...this.experiment, ...parts };
    const experiment = this.#withinRoom();
    if (this.visit) forThisTab.set(keyOf(this.visit.hash), experiment);
    else lasting.set("experiment", experiment);
    this.show();
  }

  /** Makes the visit's experiment the reader's own, and its code too if they `takeCode`. @param {boolean} takeCode */
  endVisit(takeCode) {
    const [draft, own] = [this.draft, ownExperiment()];
    const { file, drawing, assignment } = this.experiment;
    // A link holds only what it uses, and takes away nothing else.
    this.experiment = {
      ...this.experiment,
      file: file ?? own.file,
      drawing: drawing.nodes.length > 0 ? drawing : own.drawing,
      assignment: assignment.length > 0 ? assignment : own.assignment,
    };
    this.visit = null;
    history.replaceState(null, "", location.pathname + location.search);
    if (takeCode) this.edit(draft);
    else this.set({});
  }

  show() {
    for (const view of this.views) view();
  }

  #withinRoom() {
    const { settings, file, assignment } = this.experiment;
    if ([file, ...assignment].reduce((sum, each) => sum + (each?.base64.length ?? 0), 0) <= MOST_KEPT_CHARS) return this.experiment;
    const [network, problem] = [settings.network.replace(/^file$/, ""), settings.problem.replace(/^assignment$/, "")];
    return { ...this.experiment, file: null, assignment: [], settings: { ...settings, network, problem } };
  }
}
