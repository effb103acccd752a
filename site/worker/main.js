// The worker, in which the lab and the reader's programs run. It has no origin, and so can load
// nothing itself: the page sends it all that it needs.

import { interpretJavaScript } from "./javascript.js";
import { loadPython } from "./python.js";
import { loadShell } from "./shell.js";
/** @import { Interpreter, Reply, Request } from "./types.js" */

/** By the command that stands for each. @type {Record<string, Interpreter>} */
const interpreters = { node: interpretJavaScript };
/** @type {ReturnType<typeof loadShell>} */
let shell;

/** @param {Reply} reply */
const send = (reply) => postMessage(reply);

/** @param {Request} request */
async function serve(request) {
  if ("module" in request) {
    await (shell = loadShell(await request.module.arrayBuffer()));
  } else if ("python" in request) {
    interpreters.python3 = interpreters.python = await loadPython(request.python);
  } else {
    const execute = await shell;
    send({ outcome: execute(request.job, interpreters, (progress) => send({ progress })) });
  }
}

let queue = Promise.resolve();
onmessage = ({ data }) => {
  // After a failure, every request gets that same reply.
  queue = queue.then(() => serve(data));
  queue.catch((error) => send({ failure: String(error) }));
};
