// A goal's facts, in full.

import { fill, h, onChange } from "../common/dom.js";
import { prose } from "../common/prose.js";
import { revealed } from "../common/reveal.js";
import { stateBadge } from "../common/states.js";
import { duration, moment, number } from "../common/words.js";

export class DetailsPanel {
  element = h("dl.card.facts");
  #linkTo;

  /** `linkTo(id)` gives the address of another goal, where the page has others. */
  constructor(linkTo) {
    this.#linkTo = linkTo;
  }

  show = onChange((report) => {
    const code = (text) => text && h("code", revealed(text));
    const { forked, input_tokens: read, output_tokens: written } = report;
    const parent = forked && (this.#linkTo ? h("a", { href: this.#linkTo(forked.parent) }, forked.parent) : forked.parent);
    const rows = {
      Goal: h("p.said", { dir: "auto" }, report.goal),
      State: stateBadge(report.state, report.verified),
      Result: report.result && prose(report.result),
      ID: code(report.id),
      Workspace: code(report.workspace),
      "Private copy": report.private_copy && [
        code(report.private_copy),
        h("p.muted", "To bring its changes over: ", code(`rx apply ${report.id}`)),
      ],
      "Fork of": forked && [parent, `, after step ${forked.step}`],
      Model: report.model,
      Flow: report.flow,
      Check: code(report.check) || "None, so “done” is only the model’s claim.",
      Steps: number(report.steps),
      Tokens: read + written > 0 ? `${number(read)} in, ${number(written)} out` : "None reported",
      "Time at work": duration(report.seconds),
      Started: report.started_at && moment(report.started_at),
      Updated: moment(report.updated_at),
    };
    const row = ([name, value]) => value && h("div", h("dt", name), h("dd", value));
    fill(this.element, Object.entries(rows).map(row));
  });
}
