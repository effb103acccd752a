// The page's address, as in `#step=40&node=7`, kept in step with the player.

/** @import { NetworkView } from "./network.js" */

/** Browsers limit how often a page may change its address. */
const SETTLING_MILLISECONDS = 110;

/** Goes where the address says, now and whenever it changes. Gives the function that updates it. @param {NetworkView} view */
export function connectAddress(view) {
  const { run, player } = view;
  let pending = 0;

  /** @param {string} hash */
  function obey(hash) {
    const fields = new URLSearchParams(hash.slice(1));
    const step = /^\d+$/.test(fields.get("step") ?? "") ? Number(fields.get("step")) : 0;
    const node = run.nodes.findIndex(({ id }) => id === fields.get("node"));
    const { failure } = run.replay;
    if (hash === "" && failure) player.seek(failure.step + 1);
    else player.seek(step <= run.steps.length ? step : 0);
    if (node < 0) player.choose(null);
    else view.follow(node);
  }
  // By the time of the event, a pending update may have written over the address.
  addEventListener("hashchange", ({ newURL }) => obey(new URL(newURL).hash));
  obey(location.hash);

  const wanted = () => `#step=${player.count}${player.chosen === null ? "" : `&node=${run.nodes[player.chosen].id}`}`;
  let written = wanted();
  let last = -Infinity;
  return function update() {
    clearTimeout(pending);
    if (wanted() === written) return;
    const wait = last + SETTLING_MILLISECONDS * (player.playing ? 5 : 1) - performance.now();
    if (wait > 0) return void (pending = window.setTimeout(update, wait));
    [written, last] = [wanted(), performance.now()];
    history.replaceState(null, "", written);
  };
}
