// Opening files from the reader's disk.

import { toBase64 } from "../bytes.js";
import { byId } from "../dom.js";
import { showMessage } from "../messages.js";
/** @import { OpenedFile } from "../experiment.js" */

const MOST_MEBIBYTES = 8;

/**
 * Has a button ask for files by a hidden input. What `use` throws is shown.
 * @param {string} buttonId @param {string} inputId @param {(files: File[]) => Promise<void>} use
 */
export function connectOpening(buttonId, inputId, use) {
  const input = /** @type {HTMLInputElement} */ (byId(inputId));
  byId(buttonId).onclick = () => input.click();
  input.onchange = async () => {
    const files = [...(input.files ?? [])];
    // So that the same file can be opened again once it has been mended.
    input.value = "";
    const large = files.find(({ size }) => size > MOST_MEBIBYTES << 20);
    if (large) return showMessage(`\`${large.name}\` is too large for a browser's tab, which opens at most ${MOST_MEBIBYTES} MiB; use the command line`);
    if (files.length > 0) await use(files).catch(showMessage);
  };
}

/** @param {File} file @returns {Promise<OpenedFile>} */
export async function readFile(file) {
  // The command would take any other name for an option, or for a family of networks.
  const name = file.name.replace(/^-/, "_").replaceAll(":", "_");
  return { name: name.includes(".") ? name : `${name}.txt`, base64: toBase64(new Uint8Array(await file.arrayBuffer())) };
}
