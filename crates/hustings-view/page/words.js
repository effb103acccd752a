// Numbers, times and states, put for people.

/** @param {number} value */
export function figure(value) {
  if (value < 1e12) return value.toLocaleString("en", { maximumFractionDigits: 2 });
  const [digits, power] = value.toExponential(2).split("e+");
  return `${digits} × 10${[...power].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(digit)]).join("")}`;
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} text @param {number} most */
export function shortened(text, most) {
  const letters = [...text];
  return letters.length > most ? `${letters.slice(0, most - 1).join("")}…` : text;
}

/**
 * Breaks what Rust's `Debug` wrote into lines, one for each field of the outermost struct.
 * @param {string} state
 */
export function fields(state) {
  const body = /^\w+ \{ (.*) \}$/s.exec(state)?.[1];
  if (!body) return [state];
  const lines = [""];
  let depth = 0;
  for (const [token] of body.matchAll(/"(?:\\.|[^"\\])*"|, |./gs)) {
    depth += Number("{[(".includes(token)) - Number("}])".includes(token));
    if (token === ", " && depth === 0) lines.push("");
    else lines[lines.length - 1] += token;
  }
  return lines;
}
