// The data in a page, as `src/replay` writes it. Nodes, steps and messages are named by index.

/** @typedef {[number, number]} Point */
/** @typedef {"asleep" | "awake" | "decided" | "leader" | "hungry" | "eating" | "drinking" | "thinking" | "crashed"} Role */

/**
 * @typedef {object} Contents
 * @property {Summary} summary
 * @property {Replay | null} replay
 * @property {string | null} omitted Why there is no replay.
 */

/**
 * @typedef {object} Summary
 * @property {string} algorithm
 * @property {string} idea
 * @property {string} formula
 * @property {string} topology
 * @property {string} seed
 * @property {number} nodes
 * @property {number} edges
 * @property {number} initiators
 * @property {{virtual_ms: number | null, ticks: number | null}} time
 * @property {string} verdict
 * @property {string[]} reasons
 * @property {string[]} kinds
 * @property {Tally[]} tallies
 */

/**
 * @typedef {object} Tally
 * @property {string} label
 * @property {string[] | null} kinds
 * @property {number} value
 * @property {{most: number, held: boolean} | null} bound
 */

/**
 * @typedef {object} Replay
 * @property {{nodes: DrawnNode[], links: Link[], ring: boolean}} drawing
 * @property {Step[]} steps
 * @property {{time: string, at: number, cut: boolean}[]} moments One for each step.
 * @property {Message[]} messages
 * @property {boolean} synchronous
 * @property {boolean} mirrored
 */

/** @typedef {{id: string, label: string | null, at: Point}} DrawnNode */
/** @typedef {{nodes: [number, number], ports: [number, number], weight: number, via: Point}} Link */
/** @typedef {{sent: number, port: number, kind: string, text: string, lost: boolean}} Message */

/**
 * @typedef {object} Step
 * @property {number} node
 * @property {"start" | "message" | "timeout" | "crash" | "restart"} cause
 * @property {number | null} message
 * @property {string[]} outcomes
 * @property {string | null} state
 * @property {Role} role
 * @property {string | null} leader
 * @property {string | null} name
 * @property {number | null} parent A port.
 * @property {number[]} drinks Ports.
 */

export {};
