// The replay page, as the command wrote it, in a frame.

import { byId, html } from "../dom.js";

/** @param {string | undefined} page @param {string} place Where it is to open, as its address would say. */
export function showReplay(page, place = "") {
  if (page === undefined) return byId("replay").replaceChildren();

  const address = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  // A program could have tampered with the page, so it gets no origin either.
  const frame = html("iframe", { title: "The replay", sandbox: "allow-scripts", src: address + place, class: "loading" });
  // The old frame stays until the new one is drawn, so that a step does not flash.
  frame.onload = () => {
    while (frame.previousSibling) frame.previousSibling.remove();
    frame.classList.remove("loading");
    URL.revokeObjectURL(address);
  };
  byId("replay").append(frame);
}

/**
 * Shows the scheduler's last step. To the command a schedule that stops early is a failure, but here
 * it only `isUnfinished`, so the page loses its verdict and its blame.
 * @param {string | undefined} page @param {boolean} isUnfinished
 */
export function showLastStep(page, isUnfinished) {
  const parsed = new DOMParser().parseFromString(page ?? "", "text/html");
  const data = parsed.getElementById("data");
  /** @type {import("../../../crates/hustings-view/page/types.js").Contents | null} */
  const contents = JSON.parse(data?.textContent ?? "null");
  if (!data || !contents?.replay) return showReplay(page);
  if (isUnfinished) {
    contents.replay.failure = null;
    data.textContent = JSON.stringify(contents).replaceAll("<", "\\u003c");
    parsed.getElementById("outcome")?.setAttribute("hidden", "");
  }
  showReplay(`<!doctype html><html lang="en">${parsed.documentElement.getHTML()}`, `#step=${contents.replay.steps.length}`);
}
