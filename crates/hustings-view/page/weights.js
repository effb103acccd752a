// The weights of links, each where no other link passes.

import { svg } from "./dom.js";
/** @import { Geometry } from "./geometry.js" */
/** @import { Box, Room } from "./labels.js" */
/** @import { Run } from "./run.js" */
/** @import { Point } from "./types.js" */

/** Where along its link a weight may go, best first. */
const SHARES = [0.5, 0.6, 0.3, 0.7, 0.22, 0.78, 0.4, 0.14, 0.86, 0.55, 0.35, 0.65, 0.45];
/** How far other links must keep from a weight, and how long its own must be, in pixels. */
const [CLEARANCE, SHORTEST_LINK] = [2, 30];

/** Whether a straight line touches a box. @param {[Point, Point]} line @param {Box} box */
function touches([[ax, ay], [bx, by]], [x, y, width, height]) {
  const [across, down] = [width / 2 + CLEARANCE, height / 2 + CLEARANCE];
  if (Math.abs(ax + bx - 2 * x) > Math.abs(bx - ax) + 2 * across) return false;
  if (Math.abs(ay + by - 2 * y) > Math.abs(by - ay) + 2 * down) return false;
  return Math.abs((bx - ax) * (y - ay) - (by - ay) * (x - ax)) <= Math.abs(by - ay) * across + Math.abs(bx - ax) * down;
}

/**
 * As many as have such a place. The panel of a node gives the rest.
 * @param {Run} run @param {Geometry} geometry @param {Room} room @param {number | undefined} chosen Its links go first.
 */
export function placeWeights(run, geometry, room, chosen) {
  const { links } = run.replay.drawing;
  const lines = links.flatMap((_, link) => geometry.pieces(link).map((line) => ({ link, line })));
  const isChosen = (/** @type {number} */ link) => Number(links[link].nodes.some((node) => node === chosen));
  return [...links.keys()].sort((a, b) => isChosen(b) - isChosen(a)).flatMap((link) => {
    const { nodes } = links[link];
    // Among many links that only pass through the frame, a weight could be that of any.
    if (!isChosen(link) && !nodes.every((node) => geometry.shows(geometry.centres[node]))) return [];
    const at = (/** @type {number} */ share) => geometry.along({ link, forward: true, peer: nodes[1] }, share);
    const [start, middle] = [at(0), at(0.5)];
    if (2 * Math.hypot(middle[0] - start[0], middle[1] - start[1]) < SHORTEST_LINK) return [];
    const size = room.measure(run.weights[link]);
    const isClear = (/** @type {Box} */ box) => room.isFree(box) && !lines.some((other) => other.link !== link && touches(other.line, box));
    const box = SHARES.map((share) => /** @type {Box} */ ([...at(share), ...size])).find(isClear);
    if (!box) return [];
    room.take(box);
    return svg("text", { class: "caption weight", x: box[0], y: box[1], "data-link": link }, [run.weights[link]]);
  });
}
