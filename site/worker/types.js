// What passes between the page, the worker and the programs that it runs.

/**
 * One use of the `hustings` command.
 * @typedef {object} Job
 * @property {string[]} words What follows `hustings`.
 * @property {Record<string, Uint8Array>} files What it may read, by name.
 * @property {Record<string, string>} programs What it may run, by name. No other file is ever run.
 *
 * @typedef {object} Outcome
 * @property {string} output What a terminal would show.
 * @property {any} result What `--json` would print, or null.
 * @property {Record<string, string>} written The files that it wrote, by name.
 * @property {boolean} isOk Whether its exit status is 0.
 * @property {string | null} error
 * @property {Exception | null} exception The first that ended a program.
 * @property {boolean} isFatal Whether the worker is of no further use.
 *
 * @typedef {{file: string, line: number | null, message: string}} Exception
 * @typedef {{done: number, total?: number, unit: string}} Progress
 *
 * @typedef {{module: Blob} | {python: Record<string, Blob>} | {job: Job}} Request
 * @typedef {{progress: Progress} | {outcome: Outcome} | {failure: string}} Reply
 */

/**
 * A running program. `feed` gives it input, and returns what it flushes to its stdout before it waits for more.
 * @typedef {{feed: (input: string) => string, close: () => void}} Program
 *
 * How a program tells of all else.
 * @typedef {object} Listener
 * @property {(text: string) => void} stderr
 * @property {(status: number) => void} exit
 * @property {(line: number | null | undefined, message: string) => void} exception
 *
 * @typedef {(file: string, source: string, listener: Listener) => Program} Interpreter
 */

export {};
