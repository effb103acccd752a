import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { published } from "../build/paths.js";

const files = readdirSync(published).filter((name) => name !== "python").map((name) => readFileSync(join(published, name)));

test("without Python the site is at most 1.5 MB, by gzip", (context) => {
  const bytes = files.reduce((sum, file) => sum + gzipSync(file, { level: 9 }).length, 0);
  context.diagnostic(`${bytes} bytes`);
  assert.ok(bytes <= 1_500_000, `${bytes} bytes`);
});

test("it has the licences of what it hands out, and nothing of the machine that built it", () => {
  const licences = readFileSync(join(published, "licences.txt"), "utf8");
  for (const part of ["Pyodide", "Mozilla Public License Version 2.0", "@codemirror/view", "acorn", "clap_builder", "serde_json"]) assert.ok(licences.includes(part), part);
  assert.ok(!files.some((file) => file.includes(`${homedir()}/`)));
});
