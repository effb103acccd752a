// Buttons, the slider and the keyboard.

import { byId, html, set } from "./dom.js";
import { figure } from "./words.js";
/** @import { NetworkView } from "./network.js" */

/** How far a key moves the picture, in pixels, and by what factor it zooms. */
const [PAN, ZOOM] = [80, 1.6];

/** Wires the controls to the view and its player, and gives the function that keeps them up to date. @param {NetworkView} view */
export function connectControls(view) {
  const { run, player, viewport } = view;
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
    const node = player.chosen === null ? 0 : (player.chosen + by + count) % count;
    if (viewport.zoom > 1) view.follow(node);
    else player.choose(node);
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
    i: () => viewport.zoomBy(ZOOM),
    o: () => viewport.zoomBy(1 / ZOOM),
    0: () => viewport.zoomBy(0),
    w: () => viewport.pan([0, PAN]),
    a: () => viewport.pan([PAN, 0]),
    s: () => viewport.pan([0, -PAN]),
    d: () => viewport.pan([-PAN, 0]),
    "/": () => Object.assign(byId("search"), { value: "" }).focus(),
  };
  const buttons = { first: "Home", back: "ArrowLeft", play: " ", forward: "ArrowRight", last: "End", "zoom-in": "i", "zoom-out": "o", "zoom-fit": "0" };
  for (const [id, key] of Object.entries(buttons)) byId(id).onclick = keys[key];

  document.onkeydown = (event) => {
    const action = (event.shiftKey && keys[`Shift ${event.key}`]) || keys[event.key] || keys[event.key.toLowerCase()];
    // Ctrl and Alt together are how some keyboards type brackets.
    const isShortcut = event.metaKey || event.ctrlKey !== event.altKey;
    const control = event.key === " " ? "#search, button, summary" : "#search";
    if (!action || isShortcut || /** @type {Element} */ (event.target).matches(control)) return;
    event.preventDefault();
    action();
  };
  // A click leaves the focus where it was, so that the space bar still plays.
  document.onmousedown = (event) => {
    if (/** @type {Element} */ (event.target).closest("button, summary")) event.preventDefault();
  };
  speed.onchange = () => changeSpeed(0);
  const { failure } = run.replay;
  if (failure) {
    Object.assign(byId("to-cause"), { hidden: false, textContent: `see step ${figure(failure.step + 1)}` });
    byId("to-cause").onclick = () => player.seek(failure.step + 1);
  }
  scrub.max = String(run.steps.length);
  scrub.oninput = () => player.seek(scrub.valueAsNumber);

  return () => {
    const { count, playing } = player;
    scrub.valueAsNumber = count;
    set(byId("play"), { "aria-pressed": String(playing) });
    set(byId("story"), { "aria-live": playing ? "off" : "polite" });
    byId("position").replaceChildren(
      html("span", {}, [`step ${figure(count)} of ${figure(run.steps.length)}`]),
      html("span", { class: "between" }, [" · "]),
      html("span", {}, [run.time(count - 1)]),
    );
  };
}
