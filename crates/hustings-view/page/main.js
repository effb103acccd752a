// Reads the run out of the page, and sets the views going.

import { connectAddress } from "./address.js";
import { connectControls } from "./controls.js";
import { connectDetails } from "./details.js";
import { drawDiagram } from "./diagram.js";
import { byId } from "./dom.js";
import { drawLandmarks, findLandmarks } from "./landmarks.js";
import { showLegends } from "./legend.js";
import { NetworkView } from "./network.js";
import { Player } from "./player.js";
import { Run } from "./run.js";
import { connectSearch } from "./search.js";
import { fitStory, showStory } from "./story.js";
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
  const landmarks = findLandmarks(run);
  showLegends(run);
  const network = new NetworkView(player);
  const [showControls, showDetails] = [connectControls(network), connectDetails(network)];
  connectSearch(network);
  const showAddress = connectAddress(network);

  let told = "";
  function showWords() {
    const { count, chosen, playing } = player;
    if (told === `${count} ${chosen} ${playing}`) return;
    told = `${count} ${chosen} ${playing}`;
    showControls();
    showStory(run, count, landmarks);
    showDetails();
    showTallies(summary, ({ kinds, value }) => kinds?.reduce((sum, kind) => sum + run.sent(kind, count), 0) ?? value);
    showAddress();
  }

  function fit() {
    drawLandmarks(player, landmarks);
    fitStory(run, landmarks);
    // The network takes what the heading and the controls leave of the first screen.
    const stage = byId("stage");
    stage.style.setProperty("--heading", `${Math.ceil(stage.getBoundingClientRect().top + scrollY)}px`);
    stage.style.setProperty("--controls", `${byId("transport").offsetHeight}px`);
    network.resize();
    player.views = [showWords, drawDiagram(player), () => network.show()];
    player.show();
  }
  showWords();
  fit();
  addEventListener("resize", fit);
}

/** @type {Contents} */
const contents = JSON.parse(byId("data").textContent);
showHeading(contents.summary);
if (contents.replay) showReplay(contents.summary, contents.replay);
else showSummaryOnly(contents.summary, contents.omitted);
