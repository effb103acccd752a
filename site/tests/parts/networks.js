import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { sample } from "../student.js";

export function networks(test) {
  test("a network from a file", async (student) => {
    await student.choose("algorithm", "ghs");
    await student.open("network", { "europe.gml": sample("europe.gml") });
    assert.equal(await student.inReplay("#topology"), "europe.gml");
    const hash = await student.hash();
    assert.equal(hash, (await student.jsonAtTerminal()).trace_hash);
    await student.screenshot("file");

    const asWindowsSavesIt = Buffer.from(`\ufeff${sample("europe.gml").replaceAll("\n", "\r\n")}`, "utf16le");
    await student.open("network", { "my europe.gml.gz": gzipSync(asWindowsSavesIt) });
    assert.deepEqual([await student.inReplay("#topology"), await student.hash()], ["my europe.gml.gz", hash]);

    for (const [name, contents, cause] of [
      ["photo.png", Buffer.from([0x89, 0x50, 0, 0]), /photo\.png.*format/],
      ["cut.gml", "graph [ node [ id 1 ]\nedge [ source", /cut\.gml:\d/],
      ["huge.csv", Buffer.alloc(9 << 20), /too large/],
    ]) {
      await student.open("network", { [name]: contents });
      assert.match(await student.text("#message"), cause);
    }
    await student.reload();
    assert.equal(await student.hash(), hash);

    // The fix that an error names works, whether it is typed after the file is opened or before.
    const cables = "cable,left,right,km\nc1,a,b,3\nc2,b,c,4\n";
    await student.open("network", { "cables.csv": cables });
    assert.match(await student.text("#message"), /--ends A,B/);
    await student.click("#more summary");
    await student.fill("[name=others]", "--ends left,right --weight km");
    await student.press("run");
    assert.equal(await student.inReplay("#topology"), "cables.csv");
    assert.equal((await student.jsonAtTerminal()).tree.weight, 3 + 4);
    await student.open("network", { "more.csv": `${cables}c3,c,d,5\n` });
    assert.equal((await student.jsonAtTerminal()).tree.weight, 3 + 4 + 5);

    await student.choose("network", "");
    await student.open("network", { "junk.gml": "junk" });
    assert.equal(await student.text("[name=network] [value=file]"), "more.csv");
  });

  test("a network drawn with the mouse", async (student) => {
    await student.choose("algorithm", "ghs");
    await student.click("#draw");
    const { mouse } = student.page;
    const sheet = await (await student.page.$("#sheet")).boundingBox();
    const [a, b, c, d] = [[0.2, 0.2], [0.8, 0.2], [0.5, 0.5], [0.5, 0.85]].map(([x, y]) => [sheet.x + x * sheet.width, sheet.y + y * sheet.height].map(Math.round));
    for (const point of [a, b, c, d, a, b, b, c, c, a]) await mouse.click(...point);
    await mouse.move(...d);
    await mouse.down();
    await mouse.move(...c, { steps: 3 });
    await mouse.up();
    assert.deepEqual(await student.texts("#weights li"), ["A–B×", "B–C×", "C–A×", "D–C×"]);
    for (const [place, weight] of ["1", "2", "9", "4"].entries()) await student.fill(`#weights li:nth-child(${place + 1}) input`, weight);
    await student.screenshot("drawing");
    await student.page.click("#use-drawing");
    await student.page.waitForFunction(() => document.getElementById("command").textContent.includes("drawing.json"));
    await student.idle();

    const report = await student.jsonAtTerminal();
    assert.deepEqual([report.nodes, report.edges, report.tree.weight, report.trace_hash], [4, 4, 1 + 2 + 4, await student.hash()]);
    await student.screenshot("drawn");
  });

  test("a network drawn with the keyboard", async (student) => {
    await student.choose("algorithm", "echo");
    await student.page.focus("#draw");
    await student.keys("Enter");
    await student.page.focus("#add-node");
    await student.keys("Enter", "Enter", "Enter");
    // Back to C, which goes. B is then chosen, and linked to A.
    await student.keys("Shift+Tab", "Delete", "ArrowDown", "Enter", "Shift+Tab", "Enter");
    assert.deepEqual([await student.texts("#sheet .node"), await student.texts("#weights li")], [["A", "B"], ["B–A×"]]);
  });
}
