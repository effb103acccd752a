// Measures how smoothly a large run plays: node frames.js [ARGUMENTS-OF-RUN…]

import { openSession } from "./session.js";

const SECONDS = 8;
const run = process.argv.slice(2).join(" ") || "ghs --topology random:400,900 --seed 1";
const session = await openSession();
const { page } = await session.replay(run, { viewport: { width: 1280, height: 720 } });
const system = await page.context().browser()?.newBrowserCDPSession();
/** The CPU time of all the browser's processes so far. On a busy machine it says more than the frames do. */
async function cpuSeconds() {
  const { processInfo = [] } = (await system?.send("SystemInfo.getProcessInfo")) ?? {};
  return processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0);
}
await page.waitForTimeout(3000);
const before = await cpuSeconds();
await page.keyboard.press(" ");
const frames = await page.evaluate(async (seconds) => {
  const end = performance.now() + 1000 * seconds;
  let frames = 0;
  while ((await new Promise(requestAnimationFrame)) < end) frames++;
  return frames;
}, SECONDS);
const millis = (1000 * ((await cpuSeconds()) - before)) / frames;
console.log(`${run}, without a GPU, up to ${await page.textContent("#position")}`);
console.log(`${(frames / SECONDS).toFixed(1)} frames a second, ${millis.toFixed(1)} ms of CPU a frame`);
await session.close();
