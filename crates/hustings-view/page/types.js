// The data in a page, as `src/replay` writes it. Nodes, steps and messages are named by index.

/** @typedef {[number, number]} Point */
/** @typedef {"asleep" | "awake" | "decided" | "leader" | "lapsed" | "hungry" | "eating" | "drinking" | "thinking" | "crashed"} Role */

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
 * @property {string | null} caveat
 * @property {string} formula
 * @property {string} topology
 * @property {string} seed
 * @property {number} nodes
 * @property {number} edges
 * @property {number} initiators
 * @property {{virtual_ms: number | null, ticks: number | null}} time
 * @property {string} verdict
 * @property {string[]} reasons
 * @property {string[]} faults
 * @property {string[]} kinds
 * @property {Tally[]} tallies
 */

/**
 * @typedef {object} Tally
 * @property {string} label
 * @property {string[] | null} kinds
 * @property {number} value
 * @property {{most: number, held: boolean, limits: string} | null} bound
 */

/**
 * @typedef {object} Replay
 * @property {{nodes: DrawnNode[], links: Link[], ring: boolean}} drawing
 * @property {Standing[]} first How each node stands before its first step.
 * @property {Step[]} steps
 * @property {LinkChange[]} linkChanges
 * @property {{time: string, at: number, cut: boolean}[]} moments One for each step.
 * @property {Message[]} messages
 * @property {boolean} synchronous
 * @property {boolean} mirrored
 * @property {boolean} weighted Whether the algorithm's promise is about weights.
 * @property {Timer[]} timers
 * @property {Lease[]} leases
 * @property {Outage[]} outages
 * @property {number | null} cycle The step from which the rest repeat for ever.
 * @property {Failure | null} failure
 */

/** @typedef {{id: string, label: string | null, at: Point}} DrawnNode */
/** @typedef {{nodes: [number, number], ports: [number, number], weight: number, via: Point}} Link */
/** @typedef {{node: number, name: string, set: number, ended: number | null, fired: boolean}} Timer By steps. */
/** @typedef {{node: number, token: string, won: number, lost: number | null, until: string}} Lease Won in a step, and held until a time or a crash. */
/** @typedef {{step: number, port: number, state: "plain" | "directed" | "branch" | "rejected" | "pruned"}} LinkChange */
/** @typedef {{step: number, why: string, nodes: number[]}} Failure */

/**
 * @typedef {object} Outage
 * @property {"partition" | "cut" | "pause" | "slow"} kind
 * @property {number[]} nodes
 * @property {number} first Its first step.
 * @property {number} after The first step after it.
 * @property {[string, string] | null} times A check has none.
 * @property {string} words
 */

/**
 * @typedef {object} Message
 * @property {number} sent
 * @property {number} port
 * @property {string} kind
 * @property {string | null} value The one thing in it that matters most.
 * @property {string} text As `Debug` shows it.
 * @property {boolean} lost
 * @property {boolean} copy
 */

/**
 * @typedef {object} Step
 * @property {number} node
 * @property {"start" | "message" | "timeout" | "crash" | "restart" | "pause" | "resume" | "drop"} cause
 * @property {number | null} message
 * @property {string[]} words The node's own account.
 * @property {string[]} outcomes
 * @property {string | null} state
 * @property {string | null} stored What it stored, if anything.
 * @property {Standing | null} standing Only if it has changed.
 */

/**
 * @typedef {object} Standing
 * @property {Role} role Only the page finds that a leader has lapsed.
 * @property {boolean} paused
 * @property {string | null} part What it plays, in the algorithm's own word.
 * @property {number | null} group
 * @property {string | null} term
 * @property {[string, string] | null} stage Such as its phase: that word, and the number.
 * @property {Record<string, string>} facts
 * @property {string | null} leader
 * @property {string | null} name
 * @property {string | null} [input]
 * @property {string | null} [output]
 * @property {number | null} parent A port.
 * @property {number | null} branch The port to its parent for now.
 * @property {number[]} drinks Ports.
 * @property {[number, string][]} things What it holds, by port.
 */

export {};
