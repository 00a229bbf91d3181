// A flow's graph as SVG.

import { setAttributes, svg } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { lookOf } from "../common/states.js";
import { oneLine } from "../common/words.js";
import { layOut } from "./layout.js";

// Every text in the drawing is monospaced, so its width is known without measuring.
const NAME_LETTER = 7.9;
const SMALL_LETTER = 6.7;
const LINE = 15;
const TIP = 7;
const LONGEST_STATE = 17; // room for any, so that a change of state moves nothing

export function drawing({ name, nodes, edges }) {
  const sized = nodes.map((node) => ({ ...node, ...sizeOf(node) }));
  const { width, height, centres, routes } = layOut(sized, edges.map(withLabel));
  const about = { role: "img", "aria-label": `The graph of the flow ${name}. Its stages are listed below.` };
  return svg(
    "svg.graph",
    { viewBox: `0 0 ${width} ${height}`, width, height, style: { "min-width": `${width * 0.7}px` }, ...about },
    routes.map(arrow),
    routes.map(label),
    sized.map((node) => box(node, centres.get(node.id))),
  );
}

function sizeOf(node) {
  if (node.kind === "end") return { width: 72, height: 28 };
  const text = Math.max(oneLine(node.name, 28).length * NAME_LETTER, LONGEST_STATE * SMALL_LETTER);
  return { width: text + 50, height: 50 };
}

function withLabel(edge) {
  const lines = edge.labels.map((text) => oneLine(text, 30));
  const letters = Math.max(0, ...lines.map((line) => line.length));
  return { ...edge, lines, width: letters && letters * SMALL_LETTER + 10, height: lines.length * LINE };
}

function arrow({ edge, points }) {
  const [x, y] = points.at(-1);
  const back = y > points.at(-2)[1] ? -TIP : TIP;
  return svg(
    `g.edge.edge-${edge.kind}${edge.taken ? ".is-taken" : ""}`,
    svg("path.wire", { d: curveThrough([...points.slice(0, -1), [x, y + back]]) }),
    svg("path.tip", { d: `M${x},${y} l-4,${back} h8 z` }),
  );
}

/** Upright at both ends, and never swinging beyond a point. */
function curveThrough(points) {
  const slant = ([x, y], [toX, toY]) => (toX - x) / (toY - y);
  const slants = points.map((point, index) => {
    if (index === 0 || index === points.length - 1) return 0;
    const [before, after] = [slant(points[index - 1], point), slant(point, points[index + 1])];
    return before * after > 0 ? (2 * before * after) / (before + after) : 0;
  });
  const curves = points.slice(1).map(([x, y], index) => {
    const [fromX, fromY] = points[index];
    const reach = (y - fromY) * 0.45;
    return `C${fromX + slants[index] * reach},${fromY + reach} ${x - slants[index + 1] * reach},${y - reach} ${x},${y}`;
  });
  return `M${points[0]} ${curves.join(" ")}`;
}

function label({ edge: { lines, labels, width, height }, label: { x, y } }) {
  if (!lines.length) return null;
  const top = y - height / 2;
  return svg(
    "g.edge-label",
    svg("title", labels.join("\n")),
    svg("rect", { x: x - width / 2, y: top, width, height, rx: 4 }),
    lines.map((line, index) => svg("text", { x, y: top + 11 + index * LINE }, line)),
  );
}

function box({ name, kind, state, visits, width, height }, { x, y }) {
  const { label: standing, tone, mark } = lookOf(state);
  const group = svg(`g.node.tone-${tone}${kind === "end" ? ".end" : ""}`, {
    transform: `translate(${x - width / 2},${y - height / 2})`,
    "data-stage": kind !== "end" && name,
    "data-state": state,
  });
  group.append(svg("rect", { width, height, rx: kind === "end" ? height / 2 : 10 }));
  if (kind === "end") {
    group.append(svg("text", { x: width / 2, y: 18 }, name));
    return group;
  }
  const sign = icon(mark);
  setAttributes(sign, { x: 12, y: 17 });
  group.append(
    svg("title", `${name} (${kind})`),
    sign,
    svg("text.node-name", { x: 38, y: 22 }, oneLine(name, 28)),
    svg("text.node-state", { x: 38, y: 38 }, standing + (visits > 1 ? ` ×${visits}` : "")),
  );
  return group;
}
