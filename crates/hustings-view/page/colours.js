// The colours of groups, chosen so that groups that meet are told apart.

/** @import { Run } from "./run.js" */

/** None is near the gold of a leader. Those that follow each other differ most. */
const HUES = [245, 150, 345, 195, 295, 20];
/** The lightness of a node in the light theme and in the dark one, and that of a line or a dot. */
const SHADES = [[0.86, 0.47, 0.66], [0.73, 0.35, 0.5]];

/** The style that gives an element one of the colours. @param {number} colour */
export function colourStyle(colour) {
  const [hue, [light, dark, strong]] = [HUES[colour % HUES.length], SHADES[Math.floor(colour / HUES.length)]];
  return `--group: light-dark(oklch(${light} 0.1 ${hue}), oklch(${dark} 0.1 ${hue})); --strong: oklch(${strong} 0.14 ${hue})`;
}

/** The style of each group. Two that ever hold the ends of a link differ, as long as colours last. @param {Run} run */
export function groupStyles(run) {
  /** For each group, the groups that it meets. @type {Set<number>[]} */
  const meets = [];
  const groups = run.replay.first.map(({ group }) => group);
  for (const group of groups) if (group !== null) meets[group] = new Set();
  run.standings.forEach(({ group }, step) => {
    const { node } = run.steps[step];
    if (group === groups[node]) return;
    groups[node] = group;
    if (group === null) return;
    meets[group] ??= new Set();
    for (const other of run.ways[node].flatMap(({ peer }) => groups[peer] ?? [])) {
      meets[group].add(other);
      meets[other].add(group);
    }
  });
  /** @type {number[]} */
  const colours = [];
  meets.forEach((others, group) => {
    const clashes = Array(HUES.length * SHADES.length).fill(0);
    for (const other of others) if (other in colours) clashes[colours[other]]++;
    // Of the colours that clash least, it takes one of the first shade, and the hues go by turns.
    const order = SHADES.flatMap((_, shade) => HUES.map((_, turn) => shade * HUES.length + ((group + turn) % HUES.length)));
    colours[group] = order.reduce((best, colour) => (clashes[colour] < clashes[best] ? colour : best));
  });
  return colours.map(colourStyle);
}
