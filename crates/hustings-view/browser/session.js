// Makes a page with the `hustings` binary, and opens it in headless Chromium.

import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const root = resolve(import.meta.dirname, "../../..");
const binary = process.env.HUSTINGS ?? join(root, "target/debug/hustings");

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = process.env.CHROMIUM ?? folders.map((folder) => join(folder, "chromium")).find(existsSync);
  if (!found) throw new Error("there is no chromium on the PATH; install it, or name a browser in CHROMIUM");
  return found;
}

export async function openSession() {
  const browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
  const folder = mkdtempSync(join(tmpdir(), "hustings-"));
  return {
    folder,

    /**
     * Gives the page of a run, the run's report (null if a program failed), and a growing list of all that the page should not
     * have done.
     * @param {string} run The arguments of `hustings run`, or `check` and its own. Single quotes make one of several words.
     * @param {import("playwright-core").BrowserContextOptions} options
     */
    async replay(run, options = {}) {
      const file = join(folder, "replay.html");
      const words = Array.from(run.matchAll(/'([^']*)'|\S+/g), ([word, inQuotes]) => inQuotes ?? word);
      const command = words[0] === "check" ? words : ["run", ...words];
      rmSync(file, { force: true });
      const ran = spawnSync(binary, [...command, "--json", "--html", file], { cwd: root, encoding: "utf8" });
      if (!existsSync(file)) throw new Error(`hustings ${command.join(" ")}: ${ran.error ?? ran.stderr}`);
      const page = await browser.newPage(options);
      const address = pathToFileURL(file).href;
      /** @type {string[]} */
      const faults = [];
      page.on("console", (message) => faults.push(message.text()));
      page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
      page.on("request", (request) => request.url() === address || faults.push(`asked for ${request.url()}`));
      await page.goto(address);
      return { page, report: JSON.parse(ran.stdout || "null"), faults };
    },

    async close() {
      await browser.close();
      rmSync(folder, { recursive: true });
    },
  };
}
