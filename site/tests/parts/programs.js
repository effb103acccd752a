import assert from "node:assert/strict";
import { sample } from "../student.js";

const [RING_PY, RING_MJS] = [sample("ring.py"), sample("ring.mjs")];

function changed(source, from, to) {
  assert.ok(source.includes(from), from);
  return source.replace(from, to);
}

const lineOf = (source, text) => source.slice(0, source.indexOf(text)).split("\n").length;

/** One small trial, with this in its assignment. */
const quick = (keys) => `${keys}\ntime-limit = "10m"\n[[trial]]\noptions = "--topology ring:4"\nruns = 3\n`;

/** Grades in the page and at a terminal, and gives the points. */
async function gradeBoth(student) {
  await student.press("grade");
  assert.equal(await student.text("#output"), (await student.atTerminal()).stdout, await student.text("#command"));
  return (await student.text("#findings h2")).match(/\S+ of \S+(?= points)/)[0];
}

async function runBoth(student) {
  await student.press("run");
  assert.equal(await student.text("#message"), "");
  assert.equal(await student.hash(), (await student.jsonAtTerminal()).trace_hash, await student.text("#command"));
}

export function programs(test) {
  test("the samples in Python run, and get the command line's grades", async (student, { requests }) => {
    await student.writeProtocol();
    assert.ok(!requests.some((file) => file.startsWith("python/")));
    await student.typeAtTop("# Mine\n");
    await runBoth(student);
    await student.screenshot("python");
    await student.press("check");
    assert.match(await student.text("#findings h2"), /✓/);

    await student.open("assignment", { "ring.toml": sample("ring.toml") });
    assert.equal(await gradeBoth(student), "10 of 10");
    await student.screenshot("grade");

    await student.choose("winner", "lowest");
    assert.equal(await gradeBoth(student), "0 of 10");
    await student.screenshot("failed-grade");
    await student.click("#findings button");
    assert.match(await student.inReplay("#reasons"), /the wrong leader/);

    for (const name of ["raft.py", "paxos.py"]) {
      await student.page.select("#example", name);
      await student.page.waitForFunction((name) => document.getElementById("file-name").textContent === name, {}, name);
      await runBoth(student);
    }
    assert.deepEqual(student.questions, ["Replace your draft ring.py with raft.py? Save it first if you want to keep it."]);

    await student.open("program", { "token_ring.py": sample("token_ring.py") });
    const judged = quick('shape = "oriented-ring"\nknows = ["size"]\ninitiators = 1\ntimers = true\njudge = "python3 token_judge.py"');
    await student.open("assignment", { "token.toml": judged });
    await student.press("grade");
    assert.match(await student.text("#results"), /token_judge\.py is not among the page's programs/);
    await student.open("assignment", { "token.toml": judged, "token_judge.py": sample("token_judge.py") });
    assert.equal(await gradeBoth(student), "1 of 1");
  });

  test("mistakes in Python are told as at a terminal", async (student) => {
    await student.writeProtocol();
    for (const [mistake, told] of [["other < mee", "NameError"], ["other < < me", "SyntaxError"]]) {
      await student.open("program", { "mine.py": changed(RING_PY, "other < me", mistake) });
      await student.press("run");
      assert.match(await student.text("#message h3"), new RegExp(`^mine.py, line ${lineOf(RING_PY, "other < me")}: ${told}`));
      await student.click("#message button");
      assert.ok((await student.text(".cm-activeLine .cm-lintRange-error")).length > 0);
      if (told === "NameError") await student.screenshot("exception");
    }

    await student.open("program", { "mine.py": changed(RING_PY, ", flush=True", "") });
    await student.press("run");
    assert.match(await student.text("#message"), /does it flush each line/);

    for (const word of ["first", "second"]) {
      await student.open("program", { "mine.py": `import logging\nlogging.basicConfig(format="${word} %(message)s")\nlogging.warning("run")\n${RING_PY}` });
      await student.press("run");
      assert.match(await student.text("#output"), new RegExp(`^${word} run\n`));
    }

    // A global variable lives on between calls, so the audit finds it.
    const counting = changed(RING_PY, '    me = node["id"]\n', '    me = node["id"]\n    SPEC["calls"] = state["calls"] = SPEC.get("calls", 0) + 1\n');
    await student.open("program", { "mine.py": counting });
    await student.open("assignment", { "quick.toml": quick('like = "chang-roberts"') });
    assert.equal(await gradeBoth(student), "0 of 1");
    assert.match(await student.text("#findings"), /keeps something outside state/);

    const loop = "def main():\n  while True:\n    try:\n      line = input()\n    except:\n      break\n";
    await student.open("program", { "mine.py": `${changed(RING_PY, "for line in sys.stdin:\n", loop)}main()\n` });
    assert.equal(await gradeBoth(student), "1 of 1");
  });

  test("JavaScript, which needs no Python", async (student, { requests }) => {
    await student.writeProtocol();
    await student.choose("language", "javascript");
    await runBoth(student);
    assert.equal(await gradeBoth(student), "19 of 19");

    const [start, loop] = RING_MJS.split("for await (const line of createInterface({ input: process.stdin })) {");
    const required = start.replace(/import process.*/, "").replace(/import \{.*/, 'const readline = require("readline");');
    await student.open("program", { "events.js": `${required}readline.createInterface({ input: process.stdin }).on("line", (line) => {${loop});` });
    await runBoth(student);

    for (const [mistake, told] of [["id < mee", "ReferenceError"], ["id < < me", "SyntaxError"]]) {
      await student.open("program", { "mine.mjs": changed(RING_MJS, "id < me", mistake) });
      await student.press("run");
      assert.match(await student.text("#message h3"), new RegExp(`^mine.mjs, line ${lineOf(RING_MJS, "id < me")}: ${told}`));
    }

    for (const source of [
      `${start}createInterface({ input: process.stdin }).on("line", async (line) => { oops; });`,
      `${start}const answer = async () => async () => ({});\nprocess.stdin.on("data", async () => (oops));`,
      `${start}async function main() {\noops;\nfor await (const line of createInterface({ input: process.stdin })) {${loop.trim()}}\nmain();`,
    ]) {
      await student.open("program", { "mine.mjs": source });
      await student.press("run");
      assert.match(await student.text("#message h3"), new RegExp(`^mine.mjs, line ${lineOf(source, "oops")}: ReferenceError`));
    }
    await student.open("program", { "mine.mjs": `(async () => oops)().catch(() => {});\n${RING_MJS}` });
    await runBoth(student);

    // What Node.js logs of an object is not JSON.
    await student.open("program", { "mine.mjs": changed(RING_MJS, "process.stdout.write(`${JSON.stringify(answer)}\\n`)", "console.log(answer)") });
    await student.press("run");
    assert.match(await student.text("#message"), /JSON/);
    assert.match((await student.atTerminal()).stderr, /JSON/);
    assert.ok(!requests.some((file) => file.startsWith("python/")));
  });

  test("Stop ends an endless loop, and the code survives a reload", async (student) => {
    await student.writeProtocol();
    await student.choose("language", "javascript");
    await student.press("run");
    await student.typeAtTop("for (;;);");
    await student.keys("Control+Enter");
    await student.page.waitForSelector("#stop", { visible: true });
    await student.click("#stop");
    assert.match(await student.text("#status"), /Stopped/);
    assert.equal(await student.page.$("#findings > *, #replay > *, #terminal:not([hidden])"), null);

    await student.reload();
    assert.match(await student.code(), /^for \(;;\);/);
    await student.typeAtTop("// ");
    await runBoth(student);

    await student.page.focus(".cm-content");
    await student.keys("Escape", "Tab");
    assert.equal(await student.page.evaluate(() => document.activeElement.closest("#editor")), null);
  });
}
