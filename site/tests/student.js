// What a student does with the site, and with the command line that it shows.

import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { root } from "../build/paths.js";
import { PATIENCE } from "./browsers.js";

const binary = resolve(process.env.HUSTINGS ?? join(root, "target/debug/hustings"));

export const sample = (name) => readFileSync(join(root, "samples", name), "utf8");

export class Student {
  /** Errors that the page did not catch. */
  errors = [];
  /** The questions that it has asked, and the answer to the next. */
  questions = [];
  agrees = true;
  folder = mkdtempSync(join(tmpdir(), "hustings-"));

  constructor(page, browserName) {
    this.page = page;
    this.browserName = browserName;
    page.setDefaultTimeout(PATIENCE);
    page.on("pageerror", (error) => this.errors.push(error));
    page.on("dialog", (dialog) => (this.questions.push(dialog.message()), this.agrees ? dialog.accept() : dialog.dismiss()));
  }

  async close() {
    await this.page.close();
    rmSync(this.folder, { recursive: true });
  }

  /** Loads the page anew, even if only the part after `#` differs. */
  async visit(address) {
    await this.page.goto("about:blank");
    await this.page.goto(address);
    await this.#opened();
  }

  async reload() {
    await this.page.reload();
    await this.#opened();
  }

  async #opened() {
    await this.page.waitForSelector("#message > *, #status:not(:empty), #terminal:not([hidden])");
    await this.idle();
  }

  /** Waits until no work is under way, and any replay is drawn. */
  async idle() {
    await this.page.waitForFunction(() => document.querySelector("[aria-busy=true], iframe.loading") === null, { polling: 20 });
  }

  text = (selector) => this.page.$eval(selector, (element) => element.textContent);
  texts = (selector) => this.page.$$eval(selector, (all) => all.map((element) => element.textContent));
  value = (name) => this.page.$eval(`[name=${name}]`, ({ value }) => value);

  async click(selector) {
    await this.page.click(selector);
    await this.idle();
  }

  /** Presses Run, Check and so on. */
  press = (action) => this.click(`#actions [value=${action}]`);
  writeProtocol = () => this.click("[name=subject][value=program]");

  async choose(name, value) {
    await this.page.select(`[name=${name}]`, value);
    await this.idle();
  }

  async fill(selector, text) {
    await this.page.$eval(selector, (input) => (input.focus(), input.select()));
    await (text ? this.page.keyboard.type(text) : this.page.keyboard.press("Backspace"));
  }

  async keys(...keys) {
    for (const key of keys) {
      const [last, ...held] = key.split("+").reverse();
      for (const each of held) await this.page.keyboard.down(each);
      await this.page.keyboard.press(last);
      for (const each of held) await this.page.keyboard.up(each);
    }
  }

  /** Opens files with these names and contents, as a network, a program or an assignment. */
  async open(kind, files) {
    const paths = Object.entries(files).map(([name, contents]) => this.#write(name, contents));
    const input = await this.page.$(`#${kind}-file`);
    // Reading a file shows no sign of work, so the end of the page's own handler is what to wait for.
    await input.evaluate((input) => {
      const handle = input.onchange;
      window.opened = new Promise((resolve) => (input.onchange = () => ((input.onchange = handle), resolve(handle()))));
    });
    await input.uploadFile(...paths);
    await this.page.evaluate(() => window.opened);
    await this.idle();
  }

  /** The text of the editor's first lines. It draws no more than are in view. */
  code = async () => (await this.texts(".cm-line")).join("\n");

  async typeAtTop(text) {
    await this.page.focus(".cm-content");
    await this.keys("Control+Home");
    await this.page.keyboard.type(text);
  }

  async share() {
    await this.page.click("#share");
    await this.page.waitForSelector("#sharing[open]");
    const link = await this.page.$eval("#link", ({ value }) => value);
    await this.keys("Escape");
    return link;
  }

  replay = async () => (await this.page.$("#replay iframe")).contentFrame();

  /** The text of an element of the replay page. */
  async inReplay(selector) {
    const frame = await this.replay();
    await frame.waitForSelector("#algorithm:not(:empty)");
    return frame.$eval(selector, (element) => element.textContent);
  }

  hash = async () => (await this.text("#hash")).replace("trace hash ", "");

  /** Saves the files that the page offers, and has a shell run the command line that it shows. */
  async atTerminal(more = "") {
    const files = await this.page.$$eval("#downloads a:not([download$=html])", (links) =>
      Promise.all(links.map(async ({ download, href }) => [download, await (await fetch(href)).text()])),
    );
    for (const [name, contents] of files) this.#write(name, contents);
    const env = { ...process.env, PATH: `${dirname(binary)}:${process.env.PATH}` };
    return spawnSync("sh", ["-c", `${await this.text("#command")} ${more}`], { cwd: this.folder, env, encoding: "utf8" });
  }

  async jsonAtTerminal() {
    const { stdout, stderr } = await this.atTerminal("--json");
    if (!stdout) throw new Error(`${await this.text("#command")}\n${stderr}`);
    return JSON.parse(stdout);
  }

  async screenshot(name) {
    const folder = join(root, "target/site-screenshots");
    mkdirSync(folder, { recursive: true });
    await this.page.screenshot({ path: join(folder, `${this.browserName}-${name}.png`) });
  }

  #write(name, contents) {
    writeFileSync(join(this.folder, name), contents);
    return join(this.folder, name);
  }
}
