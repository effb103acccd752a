// Chang and Roberts's election on a ring. Copy this file, and make `step` your own.
//
//   hustings run --exec 'node samples/ring.mjs'
//   hustings grade chang-roberts --exec 'node samples/ring.mjs'

import process from "node:process";
import { createInterface } from "node:readline";

const SPEC = { name: "ring.mjs", shape: "oriented-ring", knows: ["id"], promises: ["highest-leader"] };
/** The port that leads on round the ring. */
const NEXT = 0;

/** @typedef {{kind: string, id: number}} Message */

/**
 * Takes one step of one node. All that the node must remember goes into `state`.
 * @param {{id: number}} node
 * @param {{candidate?: boolean}} state
 * @param {{type: "start"} | {type: "receive", port: number, message: Message}} event
 * @returns {object[]}
 */
function step({ id: me }, state, event) {
  if (event.type === "start") {
    state.candidate = true;
    return [send(NEXT, { kind: "token", id: me })];
  }
  const { kind, id } = event.message;
  if (kind === "announce") return id === me ? [] : [{ decide: id }, send(NEXT, event.message)];
  if (id === me) return [{ say: "has its own id back" }, { decide: me }, send(NEXT, { kind: "announce", id })];
  if (state.candidate && id < me) return [{ say: `drops ${id}, which is below ${me}` }];
  return [send(NEXT, event.message)];
}

/** @param {number} port @param {Message} message */
function send(port, message) {
  return { send: port, message };
}

// Each line in is a call, and each line out its answer. To debug, use console.error.
for await (const line of createInterface({ input: process.stdin })) {
  const call = JSON.parse(line);
  const state = call.state ?? {};
  const answer = call.call === "spec" ? SPEC : { effects: step(call.node, state, call.event), state };
  process.stdout.write(`${JSON.stringify(answer)}\n`);
}
