// The form's plain fields, each of which is a setting of the same name.

import { newSeed } from "../actions.js";
import { SHAPES } from "../catalogue.js";
import { byId, field } from "../dom.js";
/** @import { Workspace } from "../workspace.js" */

/** This view must come after those that fill the lists. @param {Workspace} workspace */
export function connectFields(workspace) {
  // On the document, since the choice of subject stands outside the form.
  document.addEventListener("input", ({ target }) => {
    const { name, type, value, checked } = /** @type {HTMLInputElement} */ (target);
    if (!name || !Object.hasOwn(workspace.experiment.settings, name) || /** @type {Element} */ (target).closest("#editor")) return;
    const size = name === "network" ? { size: SHAPES.get(value)?.size ?? "" } : {};
    workspace.set({ [name]: type === "checkbox" && !checked ? "" : value, ...size }, name === "algorithm" ? { parameters: [] } : {});
  });
  byId("reseed").onclick = () => workspace.set({ seed: newSeed() });

  workspace.views.push(() => {
    const { settings } = workspace.experiment;
    document.body.dataset.subject = settings.subject;
    for (const [name, value] of Object.entries(settings)) {
      const control = field(name);
      if (control.type === "checkbox") control.checked = value !== "";
      else if (control.value !== value) control.value = value;
    }
    // An option that is in force is never hidden.
    if (settings.until || settings.unchecked || settings.others) byId("more").setAttribute("open", "");
  });
}
