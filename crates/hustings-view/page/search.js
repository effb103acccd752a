// Finding a node by its id or its label.

import { nodeButton } from "./details.js";
import { byId, html } from "./dom.js";
/** @import { NetworkView } from "./network.js" */

/** Without letter case or accents. @param {string} text */
function folded(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().trim();
}

/** @param {NetworkView} view */
export function connectSearch(view) {
  const box = /** @type {HTMLInputElement} */ (byId("search"));
  const list = byId("found");
  const nodes = view.run.nodes.map(({ id, label }, node) => ({ node, id, label: folded(label ?? "") }));

  /** The nodes that the text is a part of. Any that it is the whole of come first. */
  function matches() {
    const text = folded(box.value);
    const all = text ? nodes.filter(({ id, label }) => id.startsWith(text) || label.includes(text)) : [];
    return [...new Set([...all.filter(({ id }) => id === text), ...all.filter(({ label }) => label === text), ...all])];
  }

  const controls = () => [box, ...list.querySelectorAll("button")];

  function close() {
    list.hidden = true;
    for (const control of controls()) control.blur();
  }

  box.oninput = box.onfocus = () => {
    const items = matches().map(({ node }) => html("li", {}, [nodeButton(view, node)]));
    list.hidden = box.value.trim() === "";
    list.replaceChildren(...(items.length > 0 ? items : [html("li", { class: "quiet" }, ["No node has that id or label"])]));
  };
  box.onkeydown = list.onkeydown = (event) => {
    const all = controls();
    const here = all.findIndex((control) => control === event.target);
    if (event.key === "ArrowDown") all[here + 1]?.focus();
    else if (event.key === "ArrowUp") all[here - 1]?.focus();
    else if (event.key === "Enter") all[Math.max(here, 1)]?.click();
    else if (event.key === "Escape") close();
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  document.addEventListener("click", ({ target }) => target === box || close());
}
