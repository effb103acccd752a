// What `--exec` and a judge start in place of processes. The Rust side is
// `program/process_in_browser.rs` in the hustings crate.

import { split } from "shlex";
/** @import { Exception, Interpreter, Program } from "./types.js" */

const STDERR_CHARS_KEPT = 4096;

/**
 * @typedef {object} Surroundings
 * @property {(path: string) => {file: string, source: string | undefined}} find
 * @property {(text: string) => void} show Puts text on the terminal.
 * @property {(calls: number) => void} answered
 */

export class Processes {
  /** The first that ended a program. @type {Exception | null} */
  exception = null;
  #interpreters;
  #surroundings;
  /** @type {{program?: Program, stderr: string, status?: number}[]} */
  #all = [];
  #calls = 0;

  /** @param {Record<string, Interpreter>} interpreters @param {Surroundings} surroundings */
  constructor(interpreters, surroundings) {
    this.#interpreters = new Map(Object.entries(interpreters));
    this.#surroundings = surroundings;
  }

  /** Gives the new process's number. What it throws is a string, for Rust to read. @param {string} command @param {boolean} isHushed */
  start(command, isHushed) {
    const [name, path, ...rest] = split(command);
    const { file, source } = this.#surroundings.find(path ?? "");
    const interpreter = this.#interpreters.get(name);
    if (path !== undefined && rest.length === 0 && source === undefined) throw `${file} is not among the page's programs; open it together with its assignment`;
    if (!interpreter || source === undefined || rest.length > 0) throw "a browser runs only `python3 FILE.py` and `node FILE.mjs`";

    const number = this.#all.push({ stderr: "" }) - 1;
    const process = this.#all[number];
    process.program = interpreter(file, source, {
      stderr: (text) => {
        if (isHushed) process.stderr = (process.stderr + text).slice(-STDERR_CHARS_KEPT);
        else this.#surroundings.show(text);
      },
      exit: (status) => void (process.status ??= status),
      exception: (line, message) => void (this.exception ??= { file, line: line ?? null, message }),
    });
    return number;
  }

  /** @param {number} number @param {string} input */
  feed(number, input) {
    const { program, status } = this.#all[number];
    this.#surroundings.answered(this.#calls++);
    return program && status === undefined ? program.feed(input) : "";
  }

  /** @param {number} number */
  status(number) {
    return this.#all[number].status;
  }

  /** @param {number} number */
  stderr(number) {
    return this.#all[number].stderr;
  }

  /** @param {number} number */
  kill(number) {
    this.#all[number].program?.close();
    delete this.#all[number];
  }
}
