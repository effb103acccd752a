// `just bench-site`: the time to a first replay, and a grade in the page beside one at a terminal.

import { BROWSERS, serve } from "./browsers.js";
import { Student } from "./student.js";

const ROUNDS = Number(process.argv[2] ?? 5);

async function seconds(work) {
  const began = performance.now();
  await work();
  return (performance.now() - began) / 1000;
}

/** One round, in a browser that has never seen this host. */
async function measure(browser, name) {
  const host = await serve();
  const student = new Student(await browser.newPage(), name);
  const replay = await seconds(async () => {
    await student.page.goto(host.address);
    await student.page.waitForSelector("iframe:not(.loading)");
  });
  await student.writeProtocol();
  const first = await seconds(() => student.press("grade"));
  const later = await seconds(() => student.press("grade"));
  let printed;
  const native = await seconds(async () => (printed = (await student.atTerminal()).stdout));
  if (printed !== (await student.text("#output"))) throw new Error("the grades differ");
  await student.close().finally(host.close);
  return {
    "first replay, s": replay,
    "grade at a terminal, s": native,
    "grade, s": later,
    "ratio": later / native,
    "grade with Python's start, s": first,
    "ratio with it": first / native,
  };
}

for (const [name, launch] of BROWSERS) {
  const browser = await launch();
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await measure(browser, name));
  await browser.close();
  console.log(name);
  for (const figure of Object.keys(rounds[0])) {
    const sorted = rounds.map((round) => round[figure]).sort((a, b) => a - b).map((value) => value.toFixed(2));
    console.log(`  ${figure.padEnd(30)} ${sorted[ROUNDS >> 1]} (${sorted[0]} to ${sorted.at(-1)})`);
  }
}
