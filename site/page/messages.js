// What the page has to say above a result.

import { byId, html, withCode } from "./dom.js";

export function clearMessages() {
  byId("message").replaceChildren();
  byId("status").replaceChildren();
}

/** Tells of what went wrong. The first line is the cause. @param {unknown} error @param {Node[]} before */
export function showMessage(error, before = []) {
  const [cause, ...rest] = (error instanceof Error ? error.message : String(error)).split("\n");
  const more = rest.join("\n").trim();
  clearMessages();
  byId("message").append(...before, html("p", {}, withCode(cause)));
  if (more) byId("message").append(html("details", {}, [html("summary", {}, ["More about it"]), html("pre", {}, [more])]));
  byId("message").scrollIntoView({ block: "nearest" });
}

/** @param {string} words */
export function showStatus(words) {
  clearMessages();
  byId("status").textContent = words;
}
