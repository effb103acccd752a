// Serves the built site as a plain host would, and starts browsers.

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { delimiter, extname, join } from "node:path";
import puppeteer from "puppeteer-core";
import { published } from "../build/paths.js";

const PATH = "/courses/ds 101/lab/";
/** A host need know no others. */
const TYPES = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };

/** Gives the site's address, which is not at the root, and the files that have been asked for. */
export async function serve() {
  const requests = [];
  const server = createServer(async ({ url }, response) => {
    const path = decodeURIComponent(new URL(url, "http://host").pathname);
    const file = path.slice(PATH.length) || "index.html";
    requests.push(path.startsWith(PATH) ? file : path);
    const body = path.startsWith(PATH) ? await readFile(join(published, file)).catch(() => null) : null;
    response.writeHead(body ? 200 : 404, { "content-type": TYPES[extname(file)] ?? "application/octet-stream" }).end(body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => (server.close(), server.closeAllConnections());
  return { address: new URL(PATH, `http://127.0.0.1:${server.address().port}`).href, requests, close };
}

function find(variable, names) {
  const paths = names.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)));
  const found = process.env[variable] ?? paths.find(existsSync);
  if (!found) throw new Error(`there is no ${names[0]} on the PATH; install it, or name a browser in ${variable}`);
  return found;
}

/** Long enough for a machine that is very busy. No test waits this long unless it fails. */
export const PATIENCE = 120_000;
const USUAL = { defaultViewport: { width: 1400, height: 900 }, timeout: PATIENCE };

const LAUNCHERS = {
  chromium: () =>
    puppeteer.launch({
      ...USUAL,
      executablePath: find("CHROMIUM", ["chromium"]),
      // As root it does not start with its sandbox.
      args: ["--disable-gpu", "--disable-quic", "--disable-component-update", ...(process.getuid?.() === 0 ? ["--no-sandbox"] : [])],
    }),
  firefox: () => puppeteer.launch({ ...USUAL, browser: "firefox", executablePath: find("FIREFOX", ["firefox-esr", "firefox"]) }),
};

/** Each by its name, with the function that starts it. `ONLY=firefox` leaves out the other. */
export const BROWSERS = Object.entries(LAUNCHERS).filter(([name]) => name === (process.env.ONLY ?? name));
