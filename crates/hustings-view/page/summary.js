// The heading, the verdict and the tallies: all that a run of any size shows.

import { byId, html } from "./dom.js";
import { kindKey } from "./marks.js";
import { counted, figure } from "./words.js";
/** @import { Summary, Tally } from "./types.js" */

/** @param {Summary} summary */
export function showHeading(summary) {
  const { algorithm, topology, verdict } = summary;
  const { virtual_ms: millis, ticks } = summary.time;
  const facts = [
    counted(summary.nodes, "node"),
    counted(summary.edges, "link"),
    counted(summary.initiators, "initiator"),
    ticks === null ? millis !== null && `${figure(millis)} ms` : counted(ticks, "tick"),
    `seed ${summary.seed}`,
  ];
  document.title = `${algorithm} on ${topology}`;
  byId("algorithm").textContent = algorithm;
  byId("topology").textContent = topology;
  byId("idea").textContent = summary.idea;
  byId("caveat").textContent = summary.caveat;
  byId("facts").textContent = facts.filter(Boolean).join(" · ");
  byId("faults").textContent = summary.faults.length > 0 ? `Faults: ${summary.faults.join("; ")}` : "";
  byId("formula").textContent = summary.formula && `bound: ${summary.formula}`;
  byId("outcome").className = verdict;
  byId("verdict").textContent = `${verdict === "ok" ? "✓" : "✗"} Verdict: ${verdict.replaceAll("-", " ")}`;
  byId("reasons").append(...summary.reasons.map((reason) => html("li", {}, [reason])));
}

/** @param {Summary} summary @param {(tally: Tally) => number} valueOf */
export function showTallies(summary, valueOf) {
  const rows = summary.tallies.map((tally) => {
    const { label, kinds, bound } = tally;
    const value = valueOf(tally);
    const kind = kinds?.[0] === label ? summary.kinds.indexOf(label) : -1;
    const broken = bound !== null && !bound.held && (value > bound.most || value === tally.value);
    const limit = bound ? ` · ${bound.limits}${broken ? ", bound broken" : ""}` : "";
    const row = html("div", { class: broken ? "tally broken" : "tally" }, [
      html("span", kinds ? {} : { class: "quiet", title: "Over the whole run" }, [kind < 0 ? "" : kindKey(kind), label]),
      html("span", {}, [html("b", {}, [figure(value)]), html("span", { class: "quiet" }, [limit])]),
    ]);
    if (bound && kinds) {
      const share = value && Math.min(1, value / bound.most);
      row.append(html("div", { class: "gauge" }, [html("div", { style: `width: ${100 * share}%` })]));
    }
    return row;
  });
  byId("tallies").replaceChildren(...rows);
}
