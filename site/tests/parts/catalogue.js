import assert from "node:assert/strict";

export function catalogue(test) {
  test("it opens on a replay, and has asked for nothing but its own few files", async (student, { requests }) => {
    assert.match(await student.inReplay("#verdict"), /ok/);
    assert.deepEqual(requests.map((file) => file.replace(/-\w+/, "")).sort(), ["index.html", "lab_bg.wasm", "main.js", "site.css"]);
    for (const page of [student.page, await student.replay()]) {
      assert.notEqual(await page.$eval("body", (body) => getComputedStyle(body).getPropertyValue("--accent")), "");
    }
    await (await student.replay()).$eval("#last", (button) => button.click());
    assert.match(await student.inReplay("#position"), /step (\d+) of \1/);
  });

  test("every algorithm gives the command line's trace", async (student) => {
    const names = await student.texts("[name=algorithm] option");
    const listed = JSON.parse((await student.atTerminal(">/dev/null; hustings list --json")).stdout);
    assert.deepEqual(names, listed.map(({ name }) => name));
    await student.fill("[name=seed]", "18446744073709551615");
    for (const name of names) {
      await student.choose("algorithm", name);
      const report = await student.jsonAtTerminal();
      assert.deepEqual([report.algorithm, report.trace_hash], [name, await student.hash()], await student.text("#command"));
    }
  });

  test("the rules, parameters, starts and faults", async (student) => {
    await student.choose("algorithm", "ghs");
    await student.click("#about summary");
    assert.equal((await student.texts("#about ol li")).length, 12);
    await student.screenshot("rules");

    await student.choose("algorithm", "raft-election");
    await student.click("#about summary");
    await student.fill("[data-name=heartbeat]", "40ms");
    await student.fill("[name=stagger]", "20ms");
    await student.click("#add-fault");
    await student.fill("#faults input", "leader@1s");
    await student.click("#add-fault");
    await student.page.select("#faults li:last-child select", "loss");
    await student.click("#more summary");
    await student.fill("[name=until]", "3s");
    await student.keys("Enter");
    await student.idle();
    const options = "--set heartbeat=40ms --stagger 20ms --seed 1 --until 3s --crash leader@1s --loss 0.05";
    assert.equal(await student.text("#command"), `hustings run raft-election ${options} --html replay.html`);
    assert.equal(await student.hash(), (await student.jsonAtTerminal()).trace_hash);
    assert.match(await student.inReplay("#faults"), /crash/);
    await student.click("#theme");
    assert.equal(await student.page.$eval("html", ({ style }) => style.colorScheme), "dark");
    await student.screenshot("faults-dark");
  });

  test("a check and a sweep show what goes wrong", async (student) => {
    await student.choose("algorithm", "ghs");
    await student.press("check");
    assert.match(await student.text("#findings h2"), /✓/);
    assert.match(await student.text("#findings"), new RegExp(`${(await student.jsonAtTerminal()).states} states`));

    await student.choose("links", "reorder");
    await student.press("check");
    assert.match(await student.text("#message"), /needs links that keep messages in order/);
    await student.click("#more summary");
    await student.click("[name=unchecked]");
    await student.press("check");
    assert.match(await student.text("#findings h2"), /✗/);
    assert.match(await student.inReplay("#verdict"), /violated/);
    await student.screenshot("check");

    await student.fill("[name=runs]", "20");
    await student.press("sweep");
    assert.equal(await student.text("#output"), (await student.atTerminal()).stdout);
  });

  test("a sweep is headed by the command's verdict", async (student) => {
    await student.choose("algorithm", "monte-carlo");
    await student.click("#more summary");
    await student.fill("[name=runs]", "200");
    await student.press("sweep");
    assert.equal((await student.atTerminal()).status, 0);
    assert.match(await student.text("#findings h2.good"), /^✓ \d+ of 200 runs went wrong/);

    await student.choose("algorithm", "chang-roberts");
    await student.fill("[name=others]", "--loss 0.5 --unchecked");
    await student.fill("[name=runs]", "3");
    await student.press("sweep");
    assert.equal((await student.atTerminal()).status, 1);
    assert.match(await student.text("#findings h2.bad"), /^✗ \d of 3 runs went wrong/);
  });

  test("long work shows its progress, and can be stopped", async (student) => {
    await student.click("#more summary");
    await student.fill("[name=runs]", "200000");
    await student.page.click("#actions [value=sweep]");
    await student.page.waitForFunction(() => /of 200.000 runs/.test(document.getElementById("progress").textContent));
    await student.click("#stop");
    assert.match(await student.text("#status"), /Stopped/);
    await student.choose("algorithm", "franklin");
    assert.equal(await student.inReplay("#algorithm"), "franklin");
  });

  test("what a tab cannot do is told, and the page goes on", async (student) => {
    await student.choose("network", "ring");
    await student.fill("[name=size]", "4000000");
    await student.press("run");
    assert.match(await student.text("#message"), /ring:4000000 is too large for a browser's tab/);

    await student.fill("[name=size]", "2000");
    await student.press("run");
    assert.match(await student.inReplay("#omitted"), /too large to replay/);

    await student.click("#more summary");
    await student.click("[name=unchecked]");
    await student.choose("algorithm", "hirschberg-sinclair");
    await student.choose("network", "path");
    assert.match(await student.text("#message"), /sent on port 1, but has 1 ports/);
    await student.choose("network", "ring");
    assert.match(await student.inReplay("#verdict"), /ok/);
  });

  test("it fits a tablet", async (student) => {
    await student.page.setViewport({ width: 820, height: 1180 });
    const overflows = () => student.page.$eval("html", (page) => page.scrollWidth > page.clientWidth);
    await student.press("run");
    assert.equal(await overflows(), false);
    await student.screenshot("tablet");
    await student.click("#theme");
    await student.writeProtocol();
    assert.equal(await overflows(), false);
    await student.screenshot("tablet-editor-dark");
  });
}
