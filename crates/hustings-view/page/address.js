// The page's address, as in `#step=40&node=7`, kept in step with the player.

import { byId } from "./dom.js";
import { figure } from "./words.js";
/** @import { NetworkView } from "./network.js" */
/** @import { Run } from "./run.js" */

/** Browsers limit how often a page may change its address. */
const SETTLING_MILLISECONDS = 110;

/** The step and the node that an address means, and what to tell of it where that is not plain. @param {Run} run @param {string} hash */
function understand(run, hash) {
  const fields = new URLSearchParams(hash.slice(1));
  const [step, id] = [fields.get("step"), fields.get("node")];
  const node = run.nodes.findIndex((it) => it.id === id);
  const notices = id !== null && node < 0 ? [`No node has the id “${id}”.`] : [];
  const { failure } = run.replay;
  let count = failure ? failure.step + 1 : 0;
  // The page itself writes numbers in groups of three.
  if (step !== null && /^\s*(\d+|\d{1,3}([, ]\d{3})+)\s*$/.test(step)) {
    count = Number(step.replace(/\D/g, ""));
    if (count > run.steps.length) notices.push(`There is no step ${figure(count)}. This is the last, step ${figure(run.steps.length)}.`);
  } else if (step !== null) {
    notices.push(`“${step}” is not the number of a step. They go from 0 to ${figure(run.steps.length)}.`);
  } else if (node >= 0 && !failure) {
    count = (run.stepsOf[node][0] ?? -1) + 1;
    notices.push(count > 0 ? `The address names no step, so this is the first of node ${id}.` : `Node ${id} takes no step.`);
  }
  return { count, node, notice: notices.join(" ") };
}

/** Goes where the address says, now and whenever it changes. Gives the function that updates it. @param {NetworkView} view */
export function connectAddress(view) {
  const { run, player } = view;
  const wanted = () => `#step=${player.count}${player.chosen === null ? "" : `&node=${run.nodes[player.chosen].id}`}`;
  let pending = 0;
  /** The place that the notice is about. It goes when the viewer moves on. */
  let noticed = "";

  /** @param {string} hash */
  function obey(hash) {
    const { count, node, notice } = understand(run, hash);
    player.seek(count);
    if (node < 0) player.choose(null);
    else view.follow(node);
    [byId("notice").textContent, noticed] = [notice, wanted()];
  }
  // By the time of the event, a pending update may have written over the address.
  addEventListener("hashchange", ({ newURL }) => obey(new URL(newURL).hash));
  obey(location.hash);

  let written = wanted();
  let last = -Infinity;
  return function update() {
    clearTimeout(pending);
    if (wanted() !== noticed) byId("notice").textContent = "";
    if (wanted() === written) return;
    const wait = last + SETTLING_MILLISECONDS * (player.playing ? 5 : 1) - performance.now();
    if (wait > 0) return void (pending = window.setTimeout(update, wait));
    [written, last] = [wanted(), performance.now()];
    history.replaceState(null, "", new URL(written, location.href));
  };
}
