// The one job that is under way, and its progress.

import { byId, set } from "./dom.js";
import { Lab } from "./lab.js";
import { showMessage } from "./messages.js";
/** @import { Job, Progress } from "../worker/types.js" */

/** Quick work would only make the progress flicker. */
const MILLISECONDS_UNSEEN = 200;

/** The owner of all programs but those of a link. */
export const READER = Symbol("reader");

const lab = new Lab();
/** @type {AbortController | null} */
let current = null;

export const stop = () => current?.abort();

/** Python takes seconds to start, which it can do while the reader types. @param {unknown} owner */
export function preparePython(owner) {
  if (!current) lab.preparePython(owner);
}

/** @param {Progress | string} progress @param {number} seconds */
function showProgress(progress, seconds) {
  const { done = 0, total = 0, unit = "" } = typeof progress === "string" ? {} : progress;
  const count = total ? `${done.toLocaleString()} of ${total.toLocaleString()}` : done.toLocaleString();
  byId("progress").textContent = `${typeof progress === "string" ? progress : `${count} ${unit}`} · ${Math.floor(seconds)} s`;
  if (total) set(byId("bar"), { max: total, value: done });
  else byId("bar").removeAttribute("value");
  byId("working").hidden = false;
}

/**
 * Has the lab do `job`, in place of any that it is doing. Gives null if that is stopped or cannot begin.
 * @param {Job} job @param {unknown} owner Whose programs it runs.
 */
export async function work(job, owner) {
  stop();
  const controller = (current = new AbortController());
  const began = performance.now();
  /** @type {Progress | string} */
  let latest = "Working";
  const ticker = setInterval(() => showProgress(latest, (performance.now() - began) / 1000), MILLISECONDS_UNSEEN);
  byId("results").ariaBusy = "true";
  try {
    return await lab.execute(job, { owner, signal: controller.signal, onProgress: (progress) => (latest = progress) });
  } catch (error) {
    if (!controller.signal.aborted) showMessage(error);
    return null;
  } finally {
    clearInterval(ticker);
    if (current === controller) {
      current = null;
      if (document.activeElement === byId("stop")) byId("actions").querySelector("button")?.focus();
      byId("working").hidden = true;
      byId("results").ariaBusy = "false";
    }
  }
}
