// Measures how smoothly a large run plays: node frames.js [ARGUMENTS-OF-RUN…]

import { openSession } from "./session.js";

const SECONDS = 8;
const run = process.argv.slice(2).join(" ") || "ghs --topology random:400,900 --seed 1";
const session = await openSession();
const { page } = await session.replay(run, { viewport: { width: 1280, height: 720 } });
await page.keyboard.press(" ");
const frames = await page.evaluate(async (seconds) => {
  const end = performance.now() + 1000 * seconds;
  let frames = 0;
  while ((await new Promise(requestAnimationFrame)) < end) frames++;
  return frames;
}, SECONDS);
console.log(`${run}: ${(frames / SECONDS).toFixed(1)} frames a second, without a GPU, up to ${await page.textContent("#position")}`);
await session.close();
