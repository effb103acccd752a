// The experiment and the code that are on show, and where changes to them are kept.
//
// The reader's own are kept for good. What a link brings is a *visit*: it and all changes to it are
// kept only for this tab, and so replace nothing until the reader says so.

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

export class Workspace {
  /** @type {Experiment} */
  experiment = usualExperiment();
  /** @type {{hash: string, draft: Draft | null, isAllowed: boolean} | null} */
  visit = null;
  /** Whether the browser has refused to keep the latest change to a draft. */
  isUnsaved = false;
  /** Each is called after any change. @type {(() => void)[]} */
  views = [];
  /** The reader's own by language, where the browser does not keep them. @type {Map<string, Draft>} */
  #unsaved = new Map();

  /** Takes up what the address holds, or else the reader's own work. It does so too if it throws for a broken link. */
  async open() {
    const { hash } = location;
    this.visit = null;
    this.experiment = reviveOrNull(lasting.get("experiment")) ?? usualExperiment();
    try {
      if (hash === "") return;
      const { experiment, draft } = await readLink(hash);
      // Whoever follows the link again wants its experiment back, but no change to code is ever dropped.
      const changed = forThisTab.get(keyOf(hash)) ?? {};
      this.experiment = reviveOrNull(isReload() && changed.experiment) ?? experiment;
      this.visit = { hash, draft: draft && isDraft(changed.draft) ? changed.draft : draft, isAllowed: false };
      if (draft) this.experiment.settings.language = languageOf(draft.name);
    } finally {
      this.show();
    }
  }

  /** The code in the editor. */
  get draft() {
    return this.visit?.draft ?? this.ownDraft(this.experiment.settings.language);
  }

  /** Whether what would run is a link's code, which the reader has not yet allowed. */
  get needsConsent() {
    return this.experiment.settings.subject === "program" && Boolean(this.visit?.draft) && !this.visit?.isAllowed;
  }

  /** It is read anew each time, since another tab may have changed it. @param {string} language @returns {Draft} */
  ownDraft(language) {
    const [kept, { name, code }] = [lasting.get(language), examplesIn(language)[0]];
    return this.#unsaved.get(language) ?? (isDraft(kept) ? kept : { name, code });
  }

  /** @param {Draft} draft */
  edit(draft) {
    const language = languageOf(draft.name);
    if (this.visit?.draft) {
      this.visit.draft = draft;
    } else {
      this.isUnsaved = !lasting.set(language, draft);
      if (this.isUnsaved) this.#unsaved.set(language, draft);
      else this.#unsaved.delete(language);
    }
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
    if (this.visit) forThisTab.set(keyOf(this.visit.hash), { draft: this.visit.draft, experiment });
    else lasting.set("experiment", experiment);
    this.show();
  }

  /** Makes the visit's experiment the reader's own, and its code too if they `takeCode`. @param {boolean} takeCode */
  endVisit(takeCode) {
    const draft = this.draft;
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
