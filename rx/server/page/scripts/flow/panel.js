// A goal's flow: its graph, and the same in words.

import { fill, h, onChange } from "../common/dom.js";
import { stateBadge } from "../common/states.js";
import { count, oneLine } from "../common/words.js";
import { drawing } from "./drawing.js";

export class FlowPanel {
  element = h("div.flow", h("p.empty", "Loading the flow…"));
  #title = h("div");
  #frame = h("div.card.graph-frame", { tabindex: 0, role: "group", "aria-label": "Graph" });
  #stages = h("ol.stages", { "aria-label": "Stages" });

  /** The graph, or `{ fault }`. */
  show = onChange((flow) => {
    if (flow.fault) {
      fill(this.element, h("p.empty", flow.fault));
      return;
    }
    const names = new Map(flow.nodes.map((node) => [node.id, node.name]));
    const waysFrom = ({ id }) => flow.edges.filter((edge) => edge.source === id).map((edge) => way(edge, names));
    const stages = flow.nodes.filter((node) => node.kind !== "end");
    const round = flow.round > 1 && h("span.tag", `round ${flow.round}`);
    fill(this.#title, h("h2", flow.name, " ", round), h("p.muted", flow.description));
    // The frame stays, and with it the place that it is scrolled to.
    this.#frame.replaceChildren(drawing(flow));
    fill(this.#stages, stages.map((node) => stage(node, waysFrom(node))));
    if (!this.element.contains(this.#frame)) fill(this.element, this.#title, this.#frame, this.#stages);
  });
}

function way({ target, labels }, names) {
  return names.get(target) + (labels.length ? ` (${labels.join("; ")})` : "");
}

function stage({ name, kind, role, state, visits, rejections, winner, said }, ways) {
  const facts = [
    role && role !== name ? `${kind}, ${role}` : kind,
    visits > 1 && count(visits, "visit"),
    rejections > 0 && count(rejections, "rejection"),
    winner && `branch ${winner} won`,
    ways.length > 0 && `leads to ${ways.join(", ")}`,
  ];
  return h(
    "li.card",
    h("div.entry-title", h("h3", name), stateBadge(state)),
    said && h("p.said", { dir: "auto" }, oneLine(said, 300)),
    h("p.muted", facts.filter(Boolean).join(" · ")),
  );
}
