// The list of faults.

import { FAULTS } from "../catalogue.js";
import { button, byId, html, option } from "../dom.js";
/** @import { Workspace } from "../workspace.js" */

/** @param {string} kind @returns {[string, string]} */
const exampleOf = (kind) => [kind, FAULTS.get(kind)?.example ?? ""];

/** @param {Workspace} workspace */
export function connectFaults(workspace) {
  const list = byId("faults");
  /** @param {number} place @param {[string, string][]} faults What is to stand there. */
  const replace = (place, ...faults) => workspace.set({}, { faults: workspace.experiment.faults.toSpliced(place, 1, ...faults) });

  /** @param {number} place */
  function row(place) {
    const kind = /** @type {HTMLSelectElement} */ (html("select", { "aria-label": `The kind of fault ${place + 1}` }, Array.from(FAULTS.keys(), (each) => option(each))));
    const value = /** @type {HTMLInputElement} */ (html("input", { "aria-label": `Fault ${place + 1}` }));
    const hint = html("span", { class: "hint" });
    kind.oninput = () => replace(place, exampleOf(kind.value));
    value.oninput = () => replace(place, [kind.value, value.value]);
    const remove = button(["×"], () => (replace(place), byId("add-fault").focus()), { "aria-label": `Remove fault ${place + 1}` });
    return { kind, value, hint, item: html("li", {}, [kind, value, remove, hint]) };
  }

  /** @type {ReturnType<typeof row>[]} */
  const rows = [];
  workspace.views.push(() => {
    const { faults } = workspace.experiment;
    for (const { item } of rows.splice(faults.length)) item.remove();
    for (const [place, [kind, value]] of faults.entries()) {
      if (!rows[place]) list.append((rows[place] = row(place)).item);
      rows[place].kind.value = kind;
      rows[place].value.value = value;
      rows[place].hint.textContent = FAULTS.get(kind)?.meaning ?? "";
    }
  });

  byId("add-fault").onclick = () => {
    replace(rows.length, exampleOf("crash"));
    rows.at(-1)?.kind.focus();
  };
}
