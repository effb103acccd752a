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

  /** The nodes that the text is a part of, and those of them that it surely means. */
  function matches() {
    const text = folded(box.value);
    const all = text ? nodes.filter(({ id, label }) => id.startsWith(text) || label.includes(text)) : [];
    const best = [all.filter(({ id }) => id === text), all.filter(({ label }) => label === text), all].find((found) => found.length > 0);
    return { all: [...new Set([...(best ?? []), ...all])], best: best ?? [] };
  }

  function close() {
    list.hidden = true;
    box.blur();
  }

  box.oninput = box.onfocus = () => {
    const items = matches().all.map(({ node }) => html("li", {}, [nodeButton(view, node)]));
    list.hidden = box.value.trim() === "";
    list.replaceChildren(...(items.length > 0 ? items : [html("li", { class: "quiet" }, ["No node has that id or label"])]));
  };
  box.onkeydown = (event) => {
    const { best } = matches();
    if (event.key === "Enter" && best.length === 1) view.follow(best[0].node);
    else if (event.key !== "Escape") return;
    close();
  };
  document.addEventListener("click", ({ target }) => target === box || close());
}
