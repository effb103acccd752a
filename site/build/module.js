// Compiles the lab to WebAssembly.

import { execFileSync } from "node:child_process";
import { homedir } from "node:os";
import { join } from "node:path";
import { MOST_MEMORY_BYTES } from "../worker/limits.js";
import { bindings, root, wasmTarget } from "./paths.js";

const TARGET = "wasm32-unknown-unknown";
const RUSTFLAGS = [
  // This overrules the release profile, which leaves some crates unoptimised, and so large.
  "-Copt-level=z",
  `-Clink-arg=--max-memory=${MOST_MEMORY_BYTES}`,
  // As much stack as a main thread has on Linux.
  `-Clink-arg=-zstack-size=${8 << 20}`,
  // The messages of panics name source files, and are published with the site.
  `--remap-path-prefix=${homedir()}=~`,
];

/** @param {string[]} args @param {Record<string, string>} env */
function cargo(args, env = {}) {
  execFileSync("cargo", args, { cwd: root, stdio: "inherit", env: { ...process.env, CARGO_TARGET_DIR: wasmTarget, ...env } });
}

/** Writes both modules and their JavaScript to the folder of the bindings. */
export function buildModules() {
  cargo(["build", "--locked", "--package", "site", "--lib", "--examples", "--target", TARGET, "--profile", "site"], {
    CARGO_ENCODED_RUSTFLAGS: RUSTFLAGS.join("\x1f"),
  });
  for (const [name, file] of [["lab", "site.wasm"], ["catalogue", "examples/catalogue.wasm"]]) {
    cargo(["run", "--locked", "--manifest-path", "site/bindgen/Cargo.toml", "--", join(wasmTarget, TARGET, "site", file), bindings, name]);
  }
}

/** The crates that are part of the module, other than our own. */
export function usedCrates() {
  /** @param {string[]} args */
  const ask = (...args) => execFileSync("cargo", [...args, "--locked"], { cwd: root, encoding: "utf8", maxBuffer: Infinity });
  const tree = ask("tree", "--package", "site", "--target", TARGET, "--edges", "normal,no-proc-macro", "--prefix", "none");
  const used = new Set(tree.split("\n").map((line) => line.split(" ", 2).join(" ")));
  /** @type {{name: string, version: string, license: string, source: string | null, manifest_path: string}[]} */
  const packages = JSON.parse(ask("metadata", "--format-version", "1", "--filter-platform", TARGET)).packages;
  return packages
    .filter(({ name, version, source }) => source !== null && used.has(`${name} v${version}`))
    .map(({ name, version, license, manifest_path }) => ({ name, version, license, folder: join(manifest_path, "..") }));
}
