// The samples to start from.

import paxos from "samples/paxos.py";
import raft from "samples/raft.py";
import ringInJavaScript from "samples/ring.mjs";
import ring from "samples/ring.py";

/** Each with the problem that it solves. The first in each language is its starter. */
export const EXAMPLES = [
  { name: "ring.py", code: ring, title: "An election on a ring", problem: "chang-roberts" },
  { name: "raft.py", code: raft, title: "Raft's election", problem: "raft-election" },
  { name: "paxos.py", code: paxos, title: "Paxos", problem: "" },
  { name: "ring.mjs", code: ringInJavaScript, title: "An election on a ring", problem: "chang-roberts" },
];

/** @param {string} name That of a program's file. */
export const languageOf = (name) => (name.endsWith(".py") ? "python" : "javascript");

/** @param {string} name */
export const isProgram = (name) => /\.(py|mjs|js)$/.test(name);

/** @param {string} language */
export const examplesIn = (language) => EXAMPLES.filter(({ name }) => languageOf(name) === language);
