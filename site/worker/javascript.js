// JavaScript, with the little of Node.js that a program needs to answer lines.

import { rewrite } from "./rewrite.js";
/** @import { Interpreter } from "./types.js" */

/** What `process.exit` throws. */
const EXIT = Symbol("exit");

/** A stream, or readline's view of one: whoever listens for its one `event` is given each piece. */
class Source {
  /** @type {((piece: string) => void)[]} */
  listeners = [];

  /** @param {string} event */
  constructor(event) {
    this.event = event;
  }

  /** @param {string} event @param {(piece: string) => void} listener */
  on(event, listener) {
    if (event === this.event) this.listeners.push(listener);
    return this;
  }

  /** What `for await` becomes. The input never ends, so neither does the loop. @param {(piece: string) => void} body */
  forEach(body) {
    this.listeners.push(body);
    return new Promise(() => {});
  }

  setEncoding = () => this;
  resume = () => this;
}

/** As in Node.js, an object's keys have no quotes, so what is logged is not JSON. @param {unknown} value */
const inspect = (value) => (typeof value === "object" && !(value instanceof Error) ? JSON.stringify(value).replace(/"(\w+)":/g, "$1:") : String(value));

/** @type {Interpreter} */
export function interpretJavaScript(file, source, listener) {
  const [stdin, lines] = [new Source("data"), new Source("line")];
  let flushed = "";
  const stdout = { write: (/** @type {string} */ text) => ((flushed += text), true) };
  const stderr = { write: (/** @type {string} */ text) => (listener.stderr(String(text)), true) };
  /** @param {typeof stdout} stream */
  const logTo = (stream) => (/** @type {unknown[]} */ ...values) => void stream.write(`${values.map(inspect).join(" ")}\n`);

  const process = {
    stdin,
    stdout,
    stderr,
    argv: ["node", file],
    env: {},
    exit(status = 0) {
      listener.exit(status);
      throw EXIT;
    },
  };
  const console = { log: logTo(stdout), info: logTo(stdout), debug: logTo(stdout), error: logTo(stderr), warn: logTo(stderr) };
  const readline = { createInterface: () => lines };
  const modules = new Map(Object.entries({ process, readline, "readline/promises": readline }));

  /** @param {string} name */
  function require(name) {
    const module = modules.get(name.replace(/^node:/, ""));
    if (!module) throw new Error(`a browser has no module ${name}; it has only node:process and node:readline`);
    return { ...module, default: module };
  }

  /** @param {any} error */
  function fail(error) {
    if (error === EXIT) return;
    const frames = String(error?.stack).split("\n").filter((frame) => frame.includes(`${file}:`));
    // The parser's errors have a place of their own.
    const line = error?.loc?.line ?? Number(frames[0]?.match(/:(\d+):\d+\)?$/)?.[1]);
    listener.stderr([error, ...frames, ""].map(String).join("\n"));
    listener.exception(line || null, String(error));
    listener.exit(1);
  }

  /** @param {() => void} work */
  function attempt(work) {
    try {
      work();
    } catch (error) {
      fail(error);
    }
  }

  /** What async functions have thrown since the last answer. @type {unknown[]} */
  const rejections = [];
  /** No promise's callback can run before the whole job is over, so this one need never settle. @param {unknown} error */
  const reject = (error) => (rejections.push(error), new Promise(() => {}));

  // An async function runs at once up to its first `await`, which is that of its loop.
  attempt(() => {
    const given = { process, console, $import: require, $fail: fail, $reject: reject, ...(file.endsWith(".mjs") ? {} : { require }) };
    const script = `(async (${Object.keys(given)}) => { "use strict"; try { ${rewrite(source)}\n} catch (error) { $fail(error); } })`;
    (0, eval)(`${script}\n//# sourceURL=${file}`)(...Object.values(given));
  });

  return {
    feed(input) {
      attempt(() => {
        for (const each of stdin.listeners) each(input);
        for (const each of lines.listeners) each(input.trimEnd());
      });
      // Whether the program would catch a rejection cannot be seen, so one ends it only if it then gives no answer.
      if (rejections.length > 0 && !flushed.includes("\n")) fail(rejections.at(-1));
      rejections.length = 0;
      const answer = flushed;
      flushed = "";
      return answer;
    },
    close() {},
  };
}
