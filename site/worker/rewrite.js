// Turns a module for Node.js into the body of a function that answers each line at once. The lab
// cannot wait for a promise. Every line keeps its number.

import { parse } from "acorn";
import { ancestor } from "acorn-walk";
/** @import { ForOfStatement, Function as FunctionNode, ImportDeclaration, Node } from "acorn" */

/** What takes the place of a part of the source. @typedef {{start: number, end: number, text: string}} Edit */

/** It throws an error whose `loc` is the place at fault. @param {string} source */
export function rewrite(source) {
  const program = parse(source, { ecmaVersion: "latest", sourceType: "module", locations: true, preserveParens: true });
  /** @type {Edit[]} */
  const edits = source.startsWith("#!") ? [{ start: 0, end: 2, text: "//" }] : [];
  /** @param {Node & {declaration?: Node | null}} node */
  const unexport = ({ start, end, declaration }) => void edits.push({ start, end: declaration?.start ?? end, text: "" });
  ancestor(program, {
    ImportDeclaration: (node) => void edits.push(editImport(node, source)),
    ExportNamedDeclaration: unexport,
    ExportDefaultDeclaration: unexport,
    ForOfStatement: (node) => void (node.await && edits.push(...editLoop(node, source))),
    Function: (node) => void (node.async && !node.generator && edits.push(...editAsync(node))),
    AwaitExpression: (node, _, ancestors) => refuseInLoop(node, ancestors),
  });

  // From the end, so that no edit moves the place of another. Where two nodes end together, the outer goes first.
  return edits
    .reverse()
    .sort((a, b) => b.start - a.start || b.end - a.end)
    .reduce((text, edit) => {
      const lines = (/** @type {string} */ part) => part.split("\n").length;
      const lost = lines(source.slice(edit.start, edit.end)) - lines(edit.text);
      return text.slice(0, edit.start) + edit.text + "\n".repeat(Math.max(0, lost)) + text.slice(edit.end);
    }, source);
}

/** @param {ImportDeclaration} node @param {string} source @returns {Edit} */
function editImport({ start, end, specifiers, source: from }, source) {
  const module = `$import(${from.raw})`;
  const bindings = specifiers.map((each) => {
    if (each.type === "ImportNamespaceSpecifier") return `const ${each.local.name} = ${module};`;
    const imported = each.type === "ImportSpecifier" ? source.slice(each.imported.start, each.imported.end) : "default";
    return `const { ${imported}: ${each.local.name} } = ${module};`;
  });
  return { start, end, text: bindings.join(" ") };
}

/**
 * `for await (const line of lines) BODY` becomes a callback. In that, a loop of one turn declares
 * the variable, and gives `continue` its meaning.
 * @param {ForOfStatement} node @param {string} source @returns {Edit[]}
 */
function editLoop({ start, end, left, right, body }, source) {
  const [variable, input] = [left, right].map((part) => source.slice(part.start, part.end));
  return [
    { start, end: body.start, text: `await (${input}).forEach(($piece) => { for (${variable} of [$piece]) ` },
    { start: end, end, text: " });" },
  ];
}

/** What an async function throws is told at once, since its promise would tell too late. @param {FunctionNode} node @returns {Edit[]} */
function editAsync({ body: { start, end }, expression }) {
  return [
    { start, end: start, text: `{ try { ${expression ? "return " : ""}` },
    { start: end, end, text: " } catch (error) { return $reject(error); } }" },
  ];
}

/** @param {Node} node @param {Node[]} ancestors */
function refuseInLoop({ loc }, ancestors) {
  if (ancestors.some((each) => each.type === "ForOfStatement" && /** @type {ForOfStatement} */ (each).await)) {
    throw Object.assign(new SyntaxError("in a browser, a program cannot use `await` while it answers a line"), { loc: loc?.start });
  }
}
