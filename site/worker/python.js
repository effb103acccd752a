// Python, by Pyodide.

import processModule from "./process.py";
/** @import { Interpreter } from "./types.js" */

/** Where Pyodide is told that its files are. */
const FOLDER = "memory:/python/";

/** @param {Record<string, Blob>} files Pyodide's, by name. @returns {Promise<Interpreter>} */
export async function loadPython(files) {
  /** Hosts differ in the types that they give files. @param {string} name @param {string} type */
  const typed = (name, type) => new Blob([files[name]], { type });
  /** @param {string} name */
  const importFile = (name) => import(URL.createObjectURL(typed(name, "text/javascript")));

  // Pyodide fetches the rest of itself, and offers no other way to be given it.
  globalThis.fetch = async (address) => new Response(typed(String(address).replace(FOLDER, ""), "application/wasm"));
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all([importFile("pyodide.mjs"), importFile("pyodide.asm.mjs")]);
  /** @type {import("pyodide").PyodideAPI} */
  const pyodide = await loadPyodide({ indexURL: FOLDER, createPyodideModule, env: { PYTHONHASHSEED: "0" } });
  const Process = pyodide.runPython(`${processModule}\nProcess`, { globals: pyodide.toPy({}), filename: "<hustings>" });

  return (file, source, listener) => {
    const process = Process(file, source, listener);
    const feed = process.feed.copy();
    process.destroy();
    return { feed, close: () => feed.destroy() };
  };
}
