// Choosing an algorithm of the catalogue, with its rules and its parameters.

import { CATALOGUE } from "../catalogue.js";
import { byId, field, html, option } from "../dom.js";
import { rulesView } from "./rules.js";
/** @import { Entry } from "../catalogue.js" */
/** @import { Workspace } from "../workspace.js" */

/** @type {Record<string, string>} */
const FAMILIES = {
  ring: "Rings",
  graph: "Trees and general graphs",
  naming: "Naming",
  structured: "Structured networks",
  resource: "Sharing resources",
  "fault-tolerant": "Under faults",
};

/** The catalogue as the contents of a list. */
export function algorithmOptions() {
  const families = Map.groupBy(CATALOGUE.values(), ({ family }) => family);
  return Array.from(families, ([family, entries]) => html("optgroup", { label: FAMILIES[family] ?? family }, entries.map(({ name }) => option(name))));
}

/** @param {Workspace} workspace */
export function connectAlgorithm(workspace) {
  field("algorithm").append(...algorithmOptions());
  const inputs = () => [...byId("parameters").querySelectorAll("input")];
  byId("parameters").oninput = () => workspace.set({}, { parameters: inputs().map(({ dataset, value }) => [dataset.name ?? "", value]) });

  let shown = "";
  workspace.views.push(() => {
    const { settings, parameters } = workspace.experiment;
    if (shown !== settings.algorithm) describe(/** @type {Entry} */ (CATALOGUE.get((shown = settings.algorithm))));
    for (const input of inputs()) input.value = new Map(parameters).get(input.dataset.name ?? "") ?? "";
  });
}

/** @param {Entry} entry */
function describe({ summary, needs, bound, rules, parameters }) {
  byId("about").replaceChildren(
    html("p", {}, [`${summary}.`]),
    html("p", { class: "hint" }, [`Needs: ${needs.join(", ")}`]),
    html("p", { class: "hint" }, [`Messages: ${bound}`]),
    rulesView(rules, byId("about").querySelector("[open]") !== null),
  );
  const fields = parameters.map(({ name, default: usual, help }) => html("label", { title: help }, [name, html("input", { "data-name": name, placeholder: usual })]));
  byId("parameters").replaceChildren(...fields);
}
