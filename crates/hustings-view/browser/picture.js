// Photographs a replay: node picture.js FILE STEP ARGUMENTS-OF-RUN…

import { openSession } from "./session.js";

const [path, step, ...run] = process.argv.slice(2);
const session = await openSession();
const { page } = await session.replay(run.join(" "), { viewport: { width: 1200, height: 860 } });
await page.locator("#scrub").fill(step);
await page.locator("#scrub").blur();
await page.screenshot({ path, fullPage: true });
await session.close();
