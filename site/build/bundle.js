// Joins the sources of the page, and of its worker, with the packages that they import.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { bindings, published, root, sources } from "./paths.js";

/** A sample is for the editor, even if it is JavaScript. @type {import("esbuild").Plugin} */
const samplesAsText = {
  name: "samples",
  setup: (build) => build.onLoad({ filter: /samples[/\\]\w+\.mjs$/ }, ({ path }) => ({ contents: readFileSync(path), loader: "text" })),
};

/** @type {import("esbuild").BuildOptions & {metafile: true}} */
const COMMON = {
  absWorkingDir: sources,
  bundle: true,
  minify: true,
  metafile: true,
  legalComments: "none",
  target: "es2022",
  alias: { generated: bindings, samples: join(root, "samples") },
  loader: { ".py": "text", ".txt": "text", ".wasm": "file" },
  plugins: [samplesAsText],
};

/** Gives the folders of the packages that went in. */
export async function bundle() {
  const worker = await build({ ...COMMON, entryPoints: ["worker/main.js"], format: "esm", outdir: bindings, write: false });
  writeFileSync(join(bindings, "worker.txt"), worker.outputFiles[0].text);
  // A classic script, which runs even from a disk, if only to say that the site needs a host.
  const page = await build({ ...COMMON, entryPoints: ["page/main.js", "page/site.css"], format: "iife", outdir: published });
  const inputs = [worker, page].flatMap(({ metafile }) => Object.keys(metafile.inputs));
  return new Set(inputs.flatMap((path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
}
