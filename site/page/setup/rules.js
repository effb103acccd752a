// What `explain` prints, as paragraphs and lists.

import { html, withCode } from "../dom.js";

/** @param {string} text */
function paragraph(text) {
  const [, lead = "", rest] = text.match(/^(Assumes|Idea\.|Rules\b\.?|Cost\.)?(.*)$/s) ?? [];
  return html("p", {}, [html("b", {}, [lead]), ...withCode(rest)]);
}

/** @param {string} text */
function block(text) {
  const [tag, marker] = /^\d+\. /.test(text) ? ["ol", /^\d+\. /m] : /^- /.test(text) ? ["ul", /^- /m] : [];
  if (!tag || !marker) return paragraph(text);
  return html(tag, {}, text.split(marker).slice(1).map((item) => html("li", {}, withCode(item))));
}

/** @param {string} title @param {Node[]} parts @param {boolean} isOpen */
const folded = (title, parts, isOpen) => html("details", { class: "rules", ...(isOpen && { open: "" }) }, [html("summary", {}, [title]), html("div", {}, parts)]);

/** Its blocks are the name, the rules, any parameters, what a program must report, and the symbols. @param {string} explanation */
function partsOf(explanation) {
  const blocks = explanation.trim().split("\n\n").filter((each) => !each.startsWith("--set "));
  return { rules: blocks.slice(1, -2), demands: blocks.at(-2) ?? "", symbols: blocks.at(-1)?.split("\n")[0] ?? "" };
}

/** @param {string} explanation @param {boolean} isOpen */
export function rulesView(explanation, isOpen) {
  const { rules, symbols } = partsOf(explanation);
  return folded("Read its rules", [...rules.map(block), html("p", { class: "quiet" }, [symbols])], isOpen);
}

/** @param {string} explanation @param {boolean} isOpen */
export function demandsView(explanation, isOpen) {
  const { rules, demands, symbols } = partsOf(explanation);
  const lines = demands.split("\n");
  const reports = lines.filter((line) => line.startsWith(" ")).map((line) => html("li", {}, withCode(line)));
  const conditions = lines.slice(1 + reports.length).join(" ");
  const parts = [paragraph(lines[0]), html("ul", {}, reports), paragraph(conditions), ...rules.map(block), html("p", { class: "quiet" }, [symbols])];
  return folded("What it must do", parts, isOpen);
}

/** @param {string} source That of an assignment's file. @param {boolean} isOpen */
export const assignmentView = (source, isOpen) => folded("Read the assignment", [html("pre", {}, [source])], isOpen);
