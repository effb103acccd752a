// What `list` and `explain` print, which goes into the page itself.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { bindings } from "./paths.js";

export async function describeCatalogue() {
  // By its name, Node.js would not take the file for a module.
  const { initSync, describe } = await import(`data:text/javascript;base64,${readFileSync(join(bindings, "catalogue.js"), "base64")}`);
  initSync({ module: readFileSync(join(bindings, "catalogue_bg.wasm")) });

  /** @param {string[]} words */
  function hustings(...words) {
    /** @type {Buffer[]} */
    const printed = [];
    const host = { print: (/** @type {Uint8Array} */ bytes) => printed.push(Buffer.from(bytes)), offer() {} };
    Object.assign(globalThis, { host });
    const error = describe(words);
    if (error) throw new Error(`hustings ${words.join(" ")}: ${error}`);
    return Buffer.concat(printed).toString();
  }
  return JSON.parse(hustings("list", "--json")).map((/** @type {{name: string}} */ entry) => ({ ...entry, rules: hustings("explain", entry.name) }));
}
