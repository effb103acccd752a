import assert from "node:assert/strict";

export function scheduler(test) {
  test("being the scheduler", async (student) => {
    await student.choose("network", "ring");
    await student.fill("[name=size]", "3");
    await student.fill("[name=ids]", "ascending");
    await student.press("steer");
    const first = ["3 → 1 Token(3)", "1 → 2 Token(1)", "2 → 3 Token(2)"];
    assert.deepEqual(await student.texts("#steps button"), first);

    await student.click("#step-0");
    assert.match(await student.inReplay("#position"), /step 4 of 4/);
    assert.doesNotMatch(await student.inReplay("#story"), /still busy/);
    await student.screenshot("scheduler");
    await student.click("[aria-label='Crash 2']");
    assert.ok((await student.texts("#steps button")).includes("1 → 2 Token(1) is missed"));
    await student.click("#undo");
    await student.click("#undo");
    assert.deepEqual(await student.texts("#steps button"), first);

    // The focus stays on the first choice, so one key takes the run to its end.
    await student.page.focus("#step-0");
    while ((await student.texts("#steps button")).length > 0) {
      await student.keys("Enter");
      await student.idle();
    }
    assert.match(await student.inReplay("#verdict"), /ok/);
    const [report, hash] = [await student.jsonAtTerminal(), await student.hash()];
    assert.deepEqual([report.leader, report.trace_hash], [3, hash]);

    await student.visit(await student.share());
    assert.equal(await student.hash(), hash);
  });
}
