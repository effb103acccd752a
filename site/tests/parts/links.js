import assert from "node:assert/strict";
import { deflateSync } from "node:zlib";
import { sample } from "../student.js";

const pack = (data) => `#1.${deflateSync(JSON.stringify(data)).toString("base64url")}`;

/** It says what it can reach, and leaves a mark for whatever runs after it. */
const CURIOUS = `
let database = "open";
try { indexedDB.open("drafts"); } catch { database = "refused"; }
console.error("origin", origin, "storage", typeof localStorage, "database", database);
globalThis.mark = 1;
${sample("ring.mjs")}`;

export function links(test) {
  test("a link holds the whole experiment, and leaves the reader's own as it was", async (student, { address }) => {
    await student.choose("algorithm", "echo-extinction");
    await student.open("network", { "datacentre.csv": sample("datacentre.csv") });
    await student.fill("[name=seed]", "77");
    await student.click("#add-fault");
    await student.press("run");
    const [link, command, hash] = [await student.share(), await student.text("#command"), await student.hash()];

    await student.choose("algorithm", "yo-yo");
    await student.visit(link);
    assert.deepEqual([await student.text("#command"), await student.hash()], [command, hash]);
    await student.visit(address);
    assert.equal(await student.value("algorithm"), "yo-yo");
  });

  test("code from a link runs only when its reader says so, and apart from their own", async (student, { address }) => {
    await student.writeProtocol();
    await student.open("program", { "curious.mjs": CURIOUS });
    const link = await student.share();
    await student.open("program", { "mine.mjs": `console.error("mark", typeof mark);\n${sample("ring.mjs")}` });

    await student.visit(link);
    assert.match(await student.code(), /let database/);
    await student.page.focus(".cm-content");
    await student.keys("Control+Enter");
    await student.press("run");
    assert.equal(await student.text("#command"), "");
    await student.screenshot("link");
    await student.click("#allow");
    assert.match(await student.text("#output"), /^origin null storage undefined database refused/);

    await student.typeAtTop("// changed");
    await student.reload();
    assert.match(await student.code(), /^\/\/ changed/);
    await student.click("#allow");
    student.agrees = false;
    await student.click("#adopt");
    assert.match(student.questions.at(-1), /Replace your draft mine.mjs with curious.mjs/);
    await student.click("#decline");
    await student.press("run");
    assert.match(await student.text("#output"), /^mark undefined/);

    student.agrees = true;
    await student.visit(link);
    await student.click("#adopt");
    await student.visit(address);
    assert.match(await student.code(), /let database/);
  });

  test("homework from a link outlasts its tab, and takes nothing of the reader's own", async (student, { address }) => {
    await student.open("network", { "europe.gml": sample("europe.gml") });
    await student.click("#draw");
    await student.click("#add-node");
    await student.click("#use-drawing");
    await student.page.waitForFunction(() => document.getElementById("setup").elements.network.value === "drawing");
    await student.idle();
    await student.writeProtocol();
    await student.open("assignment", { "ring.toml": sample("ring.toml") });

    const link = address + pack({ experiment: { settings: { subject: "program" } }, draft: { name: "homework.mjs", code: "// starter" } });
    await student.visit(link);
    await student.typeAtTop("// solved ");
    await student.click("#decline");
    await student.reload();
    assert.doesNotMatch(await student.code(), /solved/);
    const offered = await student.texts("#setup option:enabled");
    for (const own of ["europe.gml", "your drawing", "ring.toml"]) assert.ok(offered.includes(own), own);

    // This is all that closing the tab loses.
    await student.page.evaluate(() => sessionStorage.clear());
    await student.visit(link);
    assert.equal(await student.code(), "// solved // starter");
    await student.click("#revert");
    assert.equal(await student.code(), "// starter");
  });

  test("a broken link is told, and the draft is kept", async (student, { address }) => {
    await student.writeProtocol();
    await student.choose("language", "javascript");
    await student.typeAtTop("// mine");
    const link = await student.share();
    for (const [broken, cause] of [
      [link.slice(0, -9), /cut short or changed/],
      [`${address}#step=3`, /no experiment/],
      [`${address}#2.abc`, /later release/],
      [address + pack({ experiment: { settings: { algorithm: "gsh" } } }), /its algorithm cannot be "gsh"/],
      [address + pack({ experiment: { faults: 7 } }), /its faults cannot be 7/],
      [address + pack({ experiment: { settings: { subject: "program" } } }), /its program is missing/],
      [address + pack({ experiment: { settings: { others: "--judge 'touch x'" } } }), /cannot have --judge/],
      [address + pack({ experiment: { settings: { others: "--ex'ec=touch x'" } } }), /cannot have --exec/],
      [address + pack({ experiment: { assignment: [{ name: "--judge=touch x", base64: "" }] } }), /its assignment cannot be/],
    ]) {
      await student.visit(broken);
      assert.match(await student.text("#message"), cause);
      assert.match(await student.code(), /^\/\/ mine/);
      assert.equal(await student.text("#command"), "");
    }

    // Only a program can be run, so none can come in as a network.
    const file = { name: "net.mjs", base64: btoa("console.log('{\"violations\": []}')") };
    await student.visit(address + pack({ experiment: { file } }));
    await student.click("#more summary");
    await student.fill("[name=others]", "--judge 'node net.mjs'");
    await student.press("run");
    assert.match(await student.text("#message"), /net.mjs is not among the page's programs/);
  });
}
