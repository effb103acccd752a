// Where the build reads and writes.

import { join, resolve } from "node:path";

export const root = resolve(import.meta.dirname, "../..");
export const sources = join(root, "site");
/** Apart from the other builds, since another Rust may make this one. */
export const wasmTarget = join(root, "target/wasm");
/** What wasm-bindgen writes. */
export const bindings = join(wasmTarget, "bindings");
/** The site itself. */
export const published = join(root, "target/site");
