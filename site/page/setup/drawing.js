// Drawing a network with a mouse, a finger or the keyboard.

import { button, buttonById, byId, dialogById, html, svg } from "../dom.js";
import { RADIUS, Sketch } from "./sketch.js";
/** @import { Drawing } from "../experiment.js" */
/** @import { Dot } from "./sketch.js" */

/** A press that moves less than this is a click. */
const SLACK = 6;
/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-10, 0], ArrowRight: [10, 0], ArrowUp: [0, -10], ArrowDown: [0, 10] };

const sheet = /** @type {SVGSVGElement} */ (/** @type {Element} */ (byId("sheet")));
let sketch = new Sketch({ nodes: [], links: [] });

/** Lets the reader change `drawing`. Gives the new one, or null if they cancel. @param {Drawing} drawing @returns {Promise<Drawing | null>} */
export function draw(drawing) {
  const dialog = dialogById("drawing");
  sketch = new Sketch(drawing);
  show();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "use" ? { nodes: sketch.nodes, links: sketch.links } : null);
  });
}

/** @param {Dot} [focused] */
function showSheet(focused) {
  const links = sketch.links.flatMap(({ source, target, weight }) => {
    const [{ x: x1, y: y1 }, { x: x2, y: y2 }] = [sketch.find(source), sketch.find(target)];
    return [svg("line", { x1, y1, x2, y2 }), svg("text", { class: "weight", x: (x1 + x2) / 2, y: (y1 + y2) / 2 }, [String(weight)])];
  });
  const nodes = sketch.nodes.map((node) => {
    const attributes = { class: "node", role: "button", tabindex: 0, "aria-label": `Node ${node.label}`, "aria-pressed": String(node === sketch.chosen) };
    const shape = svg("g", { ...attributes, transform: `translate(${node.x} ${node.y})` }, [svg("circle", { r: RADIUS }), svg("text", {}, [node.label])]);
    shape.onkeydown = (event) => press(event, node);
    return shape;
  });
  sheet.replaceChildren(...links, ...nodes);
  if (focused) nodes[sketch.nodes.indexOf(focused)]?.focus();
}

/** @param {Dot} [focused] */
function show(focused) {
  showSheet(focused);
  byId("weights").replaceChildren(...sketch.links.map(linkRow));
  buttonById("remove-node").disabled = !sketch.chosen;
  buttonById("use-drawing").disabled = sketch.nodes.length === 0;
}

/** @param {Drawing["links"][number]} link */
function linkRow(link) {
  const name = `${link.source}–${link.target}`;
  const weight = /** @type {HTMLInputElement} */ (html("input", { type: "number", step: "any", value: link.weight, "aria-label": `The weight of ${name}` }));
  weight.oninput = () => {
    if (Number.isFinite(weight.valueAsNumber)) link.weight = weight.valueAsNumber;
    showSheet();
  };
  function remove() {
    sketch.toggleLink(sketch.find(link.source), sketch.find(link.target));
    show(sketch.find(link.source));
  }
  return html("li", {}, [name, weight, button(["×"], remove, { "aria-label": `Remove the link ${name}` })]);
}

/** @param {KeyboardEvent} event @param {Dot} node */
function press(event, node) {
  const { key } = event;
  if (key in ARROWS) sketch.move(node, node.x + ARROWS[key][0], node.y + ARROWS[key][1]);
  else if (key === "Enter" || key === " ") sketch.choose(node);
  else if (key === "Delete" || key === "Backspace") sketch.remove(node);
  else return;
  event.preventDefault();
  show(sketch.nodes.includes(node) ? node : sketch.nodes.at(-1));
}

/** @param {PointerEvent} event */
const pointOf = ({ clientX, clientY }) => new DOMPoint(clientX, clientY).matrixTransform(sheet.getScreenCTM()?.inverse());

sheet.onpointerdown = (event) => {
  if (event.button !== 0) return;
  event.preventDefault();
  const from = pointOf(event);
  const node = sketch.at(from.x, from.y);
  if (!node) return show(sketch.add(from.x, from.y));

  const home = { ...node };
  let isDragged = false;
  sheet.setPointerCapture(event.pointerId);
  sheet.onpointermove = (event) => {
    const { x, y } = pointOf(event);
    isDragged ||= Math.hypot(x - from.x, y - from.y) > SLACK;
    if (!isDragged) return;
    sketch.move(node, x, y);
    showSheet();
  };
  sheet.onpointerup = sheet.onpointercancel = () => {
    sheet.onpointermove = sheet.onpointerup = sheet.onpointercancel = null;
    const other = sketch.at(node.x, node.y, node);
    if (!isDragged) {
      sketch.choose(node);
    } else if (other) {
      sketch.move(node, home.x, home.y);
      sketch.toggleLink(node, other);
    }
    show(node);
  };
};

byId("add-node").onclick = () => {
  sketch.addAnywhere();
  show();
};
byId("remove-node").onclick = () => {
  if (sketch.chosen) sketch.remove(sketch.chosen);
  show(sketch.nodes.at(-1));
};
byId("clear-drawing").onclick = () => {
  sketch = new Sketch({ nodes: [], links: [] });
  show();
};
