// Numbers, times and states, put for people.

const LONGEST_LINE = 38;
const MOST_LISTED = 6;
/** So many tell any two doubles apart. */
const MOST_DIGITS = 17;

/** A number with two decimals at most, unless it takes more to give so many `digits`. @param {number} value */
export function figure(value, digits = 3) {
  const size = Math.abs(value);
  if (size === 0 || (size >= 1e-6 && size < 1e12)) {
    return value.toLocaleString("en", { maximumFractionDigits: 2, maximumSignificantDigits: digits, roundingPriority: "morePrecision" });
  }
  const [leading, power] = value.toExponential(digits - 1).split(/e\+?/);
  return `${leading} × 10${[...power].map((sign) => "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"["-0123456789".indexOf(sign)]).join("")}`;
}

/** Numbers with as many digits as it takes to tell them apart. @param {number[]} values */
export function distinctFigures(values) {
  for (let digits = 3; ; digits++) {
    const figures = values.map((value) => figure(value, digits));
    if (digits === MOST_DIGITS || new Set(figures).size === new Set(values).size) return figures;
  }
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string[]} items */
export function listed(items) {
  const more = items.length - MOST_LISTED;
  return items.slice(0, MOST_LISTED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** @param {string} text @param {number} most */
export function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

/** Splits at the commas that are within no bracket or string. @param {string} list @param {string} comma */
function items(list, comma) {
  const found = [""];
  let depth = 0;
  for (const [token] of list.matchAll(/"(?:\\.|[^"\\])*"|, ?|./gs)) {
    depth += Number("{[(".includes(token)) - Number("}])".includes(token));
    if (token === comma && depth === 0) found.push("");
    else found[found.length - 1] += token;
  }
  return found;
}

/**
 * The names and values in a JSON object, as a program run by `--exec` gives it. Any other text has none.
 * The values stay as they were written, since parsing would round a large id.
 * @param {string} text @returns {string[][]}
 */
export function jsonFields(text) {
  const body = /^\{(".*)\}$/s.exec(text)?.[1];
  const fields = items(body ?? "", ",").map((field) => /^"((?:\\.|[^"\\])*)":(.*)$/s.exec(field)?.slice(1));
  return fields.every((field) => field !== undefined) ? fields : [];
}

/**
 * Sets out a JSON object, or a struct as Rust's `Debug` wrote it, with a line for each field. A field
 * that holds a long struct is set out in turn.
 * @param {string} value @param {string} indent @returns {string[]}
 */
export function outline(value, indent = "") {
  const fields = jsonFields(value);
  if (fields.length > 0) return fields.map((field) => indent + field.join(": "));
  const body = /^\w+ \{ (.*) \}$/s.exec(value)?.[1];
  if (!body) return [indent + value];
  return items(body, ", ").flatMap((field) => {
    const [, name, inner] = /^(\w+:) (\w+ \{ .* \})$/s.exec(field) ?? [];
    const opens = inner && field.length > LONGEST_LINE && indent.length < LONGEST_LINE / 2;
    return opens ? [indent + name, ...outline(inner, `${indent}  `)] : [indent + field];
  });
}
