// Small helpers for the document, beside those of the replay page.

import { byId, html } from "../../crates/hustings-view/page/dom.js";

export { byId, html, set, svg } from "../../crates/hustings-view/page/dom.js";

export const form = /** @type {HTMLFormElement} */ (byId("setup"));

/** The control of the form that has this name. @param {string} name */
export const field = (name) => /** @type {HTMLInputElement} */ (form.elements.namedItem(name));
/** @param {string} id */
export const buttonById = (id) => /** @type {HTMLButtonElement} */ (byId(id));
/** @param {string} id */
export const dialogById = (id) => /** @type {HTMLDialogElement} */ (byId(id));

/** @param {(Node | string)[]} children @param {() => void} onclick @param {Record<string, string>} attributes */
export function button(children, onclick, attributes = {}) {
  return Object.assign(html("button", { type: "button", ...attributes }, children), { onclick });
}

/** @param {string} value @param {string} words */
export const option = (value, words = value) => html("option", { value }, [words]);

/** Text in which `backticks` mark code. @param {string} text */
export const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, [part]) : part));

/** Has a button copy the text of an element. Where a page may not, the text is left selected. @param {HTMLElement} control @param {HTMLElement} source */
export function connectCopy(control, source) {
  control.onclick = async () => {
    if (source instanceof HTMLInputElement) source.select();
    else getSelection()?.selectAllChildren(source);
    const text = source instanceof HTMLInputElement ? source.value : source.textContent;
    const isCopied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
    control.textContent = isCopied ? "Copied" : "Press Ctrl-C";
    setTimeout(() => (control.textContent = "Copy"), 2000);
  };
}
