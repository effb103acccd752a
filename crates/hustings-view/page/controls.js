// Buttons, the slider and the keyboard.

import { byId, set } from "./dom.js";
import { figure } from "./words.js";
/** @import { Player } from "./player.js" */

/** Wires the controls to `player`, and gives the function that keeps them up to date. @param {Player} player */
export function connectControls(player) {
  const { run } = player;
  const scrub = /** @type {HTMLInputElement} */ (byId("scrub"));
  const speed = /** @type {HTMLSelectElement} */ (byId("speed"));

  /** @param {number} by */
  function changeSpeed(by) {
    speed.selectedIndex = Math.max(0, Math.min(speed.selectedIndex + by, speed.length - 1));
    player.speed = Number(speed.value);
  }

  /** @param {1 | -1} by */
  function chooseNext(by) {
    const count = run.nodes.length;
    player.choose(player.chosen === null ? 0 : (player.chosen + by + count) % count);
  }

  /** @type {Record<string, () => void>} */
  const keys = {
    " ": () => player.toggle(),
    ArrowLeft: () => player.seek(player.count - 1),
    ArrowRight: () => player.seek(player.count + 1),
    "Shift ArrowLeft": () => player.seekChosen(-1),
    "Shift ArrowRight": () => player.seekChosen(1),
    Home: () => player.seek(0),
    End: () => player.seek(Infinity),
    "[": () => chooseNext(-1),
    "]": () => chooseNext(1),
    Escape: () => player.choose(null),
    "-": () => changeSpeed(-1),
    "+": () => changeSpeed(1),
    "=": () => changeSpeed(1),
  };
  const buttons = { first: "Home", back: "ArrowLeft", play: " ", forward: "ArrowRight", last: "End" };
  for (const [id, key] of Object.entries(buttons)) byId(id).onclick = keys[key];

  document.onkeydown = (event) => {
    const action = (event.shiftKey && keys[`Shift ${event.key}`]) || keys[event.key];
    // Ctrl and Alt together are how some keyboards type brackets.
    const isShortcut = event.metaKey || event.ctrlKey !== event.altKey;
    const pressesControl = event.key === " " && /** @type {Element} */ (event.target).matches("button, select");
    if (!action || isShortcut || pressesControl) return;
    event.preventDefault();
    action();
  };
  // A click leaves the focus where it was, so that the space bar still plays.
  for (const id of Object.keys(buttons)) byId(id).onmousedown = (event) => event.preventDefault();
  speed.onchange = () => changeSpeed(0);
  scrub.max = String(run.steps.length);
  scrub.oninput = () => player.seek(scrub.valueAsNumber);

  return () => {
    const { count, playing } = player;
    scrub.valueAsNumber = count;
    set(byId("play"), { "aria-pressed": String(playing) });
    set(byId("story"), { "aria-live": playing ? "off" : "polite" });
    byId("position").textContent = `step ${figure(count)} of ${figure(run.steps.length)} · ${run.time(count - 1)}`;
  };
}
