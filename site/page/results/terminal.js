// The command line that gives the same result, what it prints, and the files that go with it.

import { commandLine } from "../command.js";
import { byId, connectCopy, html } from "../dom.js";
/** @import { Job, Outcome } from "../../worker/types.js" */

connectCopy(byId("copy-command"), byId("command"));

/** A link that saves a file. @param {string} name @param {string | Uint8Array} contents */
export function downloadLink(name, contents) {
  const blob = new Blob([/** @type {BlobPart} */ (contents)], { type: "application/octet-stream" });
  return /** @type {HTMLAnchorElement} */ (html("a", { href: URL.createObjectURL(blob), download: name, title: `Save ${name}` }, [`↓ ${name}`]));
}

/** @param {string[]} words @param {Job} job @param {Outcome} outcome */
export function showTerminal(words, { files, programs }, { output, result, written }) {
  byId("terminal").hidden = false;
  byId("command").textContent = commandLine(words);
  byId("output").textContent = output;
  byId("printed").hidden = output === "";
  const hash = (result?.report ?? result)?.trace_hash;
  byId("hash").textContent = hash ? `trace hash ${hash}` : "";

  for (const { href } of byId("downloads").querySelectorAll("a")) URL.revokeObjectURL(href);
  const all = Object.entries({ ...files, ...programs, ...written });
  byId("downloads").replaceChildren(...all.map(([name, contents]) => downloadLink(name, contents)));
}
