// The page's end of the worker.

import moduleAddress from "generated/lab_bg.wasm";
import workerSource from "generated/worker.txt";
import { languageOf } from "./examples.js";
import { PYTHON_FILES } from "./python-files.js";
/** @import { Job, Outcome, Progress, Reply, Request } from "../worker/types.js" */

/** A worker from a `data:` address has no origin, so no program in it can touch what the page or its host has stored. */
const WORKER_ADDRESS = `data:text/javascript;charset=utf-8,${encodeURIComponent(`${workerSource}\n//# sourceURL=worker.js`)}`;

/** @type {Map<string, Promise<Blob>>} */
const downloads = new Map();

/** Each file is fetched once, unless that fails. @param {string} address */
function download(address) {
  const fetchBlob = async () => {
    const response = await fetch(address).catch(() => null);
    if (response?.ok) return response.blob();
    downloads.delete(address);
    throw new Error(
      location.protocol === "file:"
        ? "a browser does not let the lab run from a disk; put its folder on a web host, or serve it with `python3 -m http.server`"
        : `cannot load ${address} (${response ? `status ${response.status}` : "no connection"}); try again, or reload the page`,
    );
  };
  const blob = downloads.get(address) ?? fetchBlob();
  downloads.set(address, blob);
  return blob;
}

async function downloadPython() {
  return Object.fromEntries(await Promise.all(PYTHON_FILES.map(async (name) => [name, await download(`python/${name}`)])));
}

/** One worker. A program could tamper with it, so it runs those of only one owner. */
class Session {
  #worker = new Worker(WORKER_ADDRESS, { type: "module" });
  /** @type {Promise<void> | undefined} */
  #module;
  /** @type {Promise<void> | undefined} */
  #python;
  #hasRunPython = false;
  isClosed = false;

  /** @param {unknown} owner */
  constructor(owner) {
    this.owner = owner;
  }

  /** Sends the worker what it does not have yet. @param {boolean} withPython */
  async load(withPython) {
    await (this.#module ??= download(moduleAddress).then((module) => this.#send({ module })));
    if (withPython) await (this.#python ??= downloadPython().then((python) => this.#send({ python })));
  }

  /** @param {Job} job @param {(progress: Progress | string) => void} onProgress @returns {Promise<Outcome>} */
  execute(job, onProgress) {
    const needsPython = Object.keys(job.programs).some((name) => languageOf(name) === "python");
    if (needsPython && !this.#hasRunPython) onProgress("Starting Python");
    this.#hasRunPython ||= needsPython;
    return new Promise((resolve, reject) => {
      this.#worker.onerror = (event) => reject(new Error(`the lab's worker failed: ${event.message ?? "it did not start"}`));
      this.#worker.onmessage = (/** @type {MessageEvent<Reply>} */ { data }) => {
        if ("progress" in data) onProgress(data.progress);
        else if ("outcome" in data) resolve(data.outcome);
        else reject(new Error(`the lab cannot start in this browser: ${data.failure}`));
      };
      this.load(needsPython).then(() => this.#send({ job }), reject);
    });
  }

  close() {
    this.#worker.terminate();
    this.isClosed = true;
  }

  /** @param {Request} request */
  #send(request) {
    this.#worker.postMessage(request);
  }
}

export class Lab {
  /** @type {Session | undefined} */
  #session;

  /**
   * Executes one job at a time. It rejects if the `signal` aborts, which ends even an endless loop.
   * @param {Job} job
   * @param {object} how
   * @param {unknown} how.owner Whose programs these are.
   * @param {AbortSignal} how.signal
   * @param {(progress: Progress | string) => void} how.onProgress
   */
  async execute(job, { owner, signal, onProgress }) {
    const session = this.#sessionOf(owner);
    /** @type {Promise<never>} */
    const stopped = new Promise((_, reject) => {
      signal.onabort = () => {
        // At once, so that a job which takes this one's place gets a new worker.
        session.close();
        reject(signal.reason);
      };
    });
    try {
      const outcome = await Promise.race([session.execute(job, onProgress), stopped]);
      if (outcome.isFatal) session.close();
      return outcome;
    } catch (error) {
      session.close();
      throw error;
    } finally {
      signal.onabort = null;
    }
  }

  /** Has Python start ahead of the job that will need it. That job tells of any failure. @param {unknown} owner */
  preparePython(owner) {
    const session = this.#sessionOf(owner);
    session.load(true).catch(() => session.close());
  }

  /** @param {unknown} owner */
  #sessionOf(owner) {
    if (this.#session?.owner !== owner) this.#session?.close();
    if (!this.#session || this.#session.isClosed) this.#session = new Session(owner);
    return this.#session;
  }
}
