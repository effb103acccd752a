// Reads the run out of the page, and sets the views going.

import { connectControls } from "./controls.js";
import { showDetails, showStory } from "./details.js";
import { drawDiagram } from "./diagram.js";
import { byId } from "./dom.js";
import { drawNetwork, showLegend } from "./network.js";
import { Player } from "./player.js";
import { Run } from "./run.js";
import { showHeading, showTallies } from "./summary.js";
/** @import { Contents, Replay, Summary } from "./types.js" */

/** @param {Summary} summary @param {string | null} reason */
function showSummaryOnly(summary, reason) {
  document.body.className = "summary-only";
  byId("omitted").hidden = false;
  byId("omitted").textContent =
    `This run is too large to replay, so here is its summary. ${reason} ` +
    "To watch it, use a smaller network, or end it early with --budget. --trace has no limit.";
  showTallies(summary, (tally) => tally.value);
}

/** @param {Summary} summary @param {Replay} replay */
function showReplay(summary, replay) {
  const run = new Run(replay, summary.kinds);
  const player = new Player(run);
  const showControls = connectControls(player);
  showLegend(run);

  let told = "";
  function showWords() {
    const { count, chosen, playing } = player;
    if (told === `${count} ${chosen} ${playing}`) return;
    told = `${count} ${chosen} ${playing}`;
    showControls();
    showStory(player);
    showDetails(player);
    showTallies(summary, ({ kinds, value }) => kinds?.reduce((sum, kind) => sum + run.sent(kind, count), 0) ?? value);
  }

  function fit() {
    // A frame that is folded away has no room to draw in.
    if (byId("diagram").clientWidth < 100) return;
    player.views = [showWords, drawDiagram(player), drawNetwork(player)];
    player.show();
  }
  player.views = [showWords];
  player.seek(Math.floor(Number(new URLSearchParams(location.hash.slice(1)).get("step"))) || 0);
  fit();
  addEventListener("resize", fit);
}

/** @type {Contents} */
const contents = JSON.parse(byId("data").textContent);
showHeading(contents.summary);
if (contents.replay) showReplay(contents.summary, contents.replay);
else showSummaryOnly(contents.summary, contents.omitted);
