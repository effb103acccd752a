// Executes the `hustings` command, which is the WebAssembly module.

import init, { execute } from "generated/lab.js";
import { Host } from "./host.js";
import { MOST_MEMORY_BYTES } from "./limits.js";
/** @import { Interpreter, Job, Outcome, Progress } from "./types.js" */

/** @param {BufferSource} bytes The module. */
export async function loadShell(bytes) {
  await init({ module_or_path: bytes });

  /**
   * @param {Job} job
   * @param {Record<string, Interpreter>} interpreters
   * @param {(progress: Progress) => void} onProgress
   * @returns {Outcome}
   */
  return function (job, interpreters, onProgress) {
    const host = new Host(job, interpreters, onProgress);
    Object.assign(globalThis, { host });
    try {
      const isOk = execute(job.words);
      return { ...host.gather(null), isOk, isFatal: false };
    } catch (error) {
      // The command's own errors are strings.
      const isFatal = typeof error !== "string";
      return { ...host.gather(isFatal ? explain(error, host.panic) : error), isOk: false, isFatal };
    }
  };
}

/** Why the module stopped in mid-work. @param {unknown} error @param {string | null} panic */
function explain(error, panic) {
  if (panic !== null) {
    const cause = "an algorithm may panic where its needs are not met, and in a browser that ends the lab and not just the run";
    return `${panic.replace("\n", " ")}; ${cause}. The command line gives a verdict`;
  }
  // The module has no other reason to stop without a word.
  if (error instanceof WebAssembly.RuntimeError) {
    const limit = `${MOST_MEMORY_BYTES / 2 ** 30} GiB`;
    return `this is too large for a browser's tab: it needs more memory than the ${limit} that the lab may have here; take a smaller network, or use the command line`;
  }
  return `the browser could not go on (${error}); take a smaller network, or use the command line`;
}
