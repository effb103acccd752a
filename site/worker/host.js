// What the module has in place of an operating system, for one command. Most of the Rust
// side is `system/browser.rs` in hustings-commands.

import { MOST_OUTPUT_CHARS } from "./limits.js";
import { Processes } from "./processes.js";
/** @import { Interpreter, Job, Progress } from "./types.js" */

const MILLISECONDS_BETWEEN_PROGRESS = 100;

/** The page's files are all in one folder, whatever path an assignment gives them. @param {string} path */
const nameOf = (path) => path.slice(path.lastIndexOf("/") + 1);

export class Host {
  /** @type {string | null} */
  panic = null;
  #files;
  #onProgress;
  #output = "";
  #decoder = new TextDecoder();
  #json = "null";
  /** @type {Record<string, string>} */
  #written = {};
  #lastProgress = performance.now();
  /** Whether the command counts its own progress. If not, the answers of its programs serve. */
  #counts = false;

  /** @param {Job} job @param {Record<string, Interpreter>} interpreters @param {(progress: Progress) => void} onProgress */
  constructor({ files, programs }, interpreters, onProgress) {
    this.#files = new Map(Object.entries(files));
    this.#onProgress = onProgress;
    const sources = new Map(Object.entries(programs));
    this.processes = new Processes(interpreters, {
      find: (path) => ({ file: nameOf(path), source: sources.get(nameOf(path)) }),
      show: (text) => this.#show(text),
      answered: (done) => this.#counts || this.#tell({ done, unit: "answers" }),
    });
  }

  /** @param {Uint8Array} bytes */
  print(bytes) {
    this.#show(this.#decoder.decode(bytes, { stream: true }));
  }

  /** @param {string} json */
  offer(json) {
    this.#json = json;
  }

  /** @param {number} done @param {number | undefined} total @param {string} unit */
  progress(done, total, unit) {
    this.#counts = true;
    this.#tell({ done, total, unit });
  }

  /** @param {string} path */
  read(path) {
    return this.#files.get(nameOf(path));
  }

  /** @param {string} path @param {Uint8Array} bytes */
  write(path, bytes) {
    this.#written[nameOf(path)] = new TextDecoder().decode(bytes);
  }

  /** As UTF-8, or as a byte-order mark says. @param {Uint8Array<ArrayBuffer>} bytes */
  decode(bytes) {
    return new FileReaderSync().readAsText(new Blob([bytes]), "utf-8");
  }

  /** @param {string} words */
  panicked(words) {
    this.panic = words;
  }

  /** All that the command has left behind. @param {string | null} error */
  gather(error) {
    const isCut = this.#output.length > MOST_OUTPUT_CHARS;
    const output = isCut ? `…\n${this.#output.slice(-MOST_OUTPUT_CHARS)}` : this.#output;
    return { output, result: JSON.parse(this.#json), written: this.#written, error, exception: this.processes.exception };
  }

  /** The end is what is kept, since the result comes last. @param {string} text */
  #show(text) {
    this.#output += text;
    if (this.#output.length > 4 * MOST_OUTPUT_CHARS) this.#output = this.#output.slice(-2 * MOST_OUTPUT_CHARS);
  }

  /** @param {Progress} progress */
  #tell(progress) {
    const now = performance.now();
    if (now - this.#lastProgress < MILLISECONDS_BETWEEN_PROGRESS) return;
    this.#lastProgress = now;
    this.#onProgress(progress);
  }
}
