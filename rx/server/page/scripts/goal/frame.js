// What stands around a goal's panels: its title, state and figures, and the tabs.

import { fill, h, onChange, setAttributes } from "../common/dom.js";
import { stateBadge } from "../common/states.js";
import { compact, count, duration, folderName, number, oneLine } from "../common/words.js";

const LABELS = { timeline: "Timeline", changes: "Changes", flow: "Flow", details: "Details" };

export class GoalFrame {
  tab = null;
  #title = h("h1", { tabindex: -1, dir: "auto" });
  #state = h("span.goal-state");
  #figures = h("span.goal-figures");
  #changed = h("span.tag", { hidden: true });
  #links = {};
  #panels = {};

  /** `panels` has an element for each tab. `lead` goes before the title, `actions` after it. */
  constructor({ base, panels, lead, actions }) {
    for (const [name, label] of Object.entries(LABELS)) {
      const href = `${base}/${name}`;
      this.#links[name] = h("a", { href, hidden: name === "flow" }, label, name === "changes" && this.#changed);
      this.#panels[name] = h("section.panel", { "aria-label": label, hidden: true }, panels[name]);
    }
    this.element = h(
      "article.goal",
      h(
        "header.bar",
        h("div.bar-title", lead, this.#title, h("div.bar-actions", actions)),
        h("p.bar-facts", this.#state, this.#figures),
        h("nav.tabs", { "aria-label": "Views of the goal" }, Object.values(this.#links)),
      ),
      h("div.panels", Object.values(this.#panels)),
    );
  }

  showTab(tab) {
    this.tab = tab;
    for (const name of Object.keys(LABELS)) {
      setAttributes(this.#links[name], { "aria-current": name === tab && "page" });
      this.#panels[name].hidden = name !== tab;
    }
  }

  show(report) {
    const tokens = report.input_tokens + report.output_tokens;
    const figures = [
      count(report.steps, "step"),
      report.seconds > 0 && duration(report.seconds),
      tokens > 0 && `${compact(tokens)} tokens`,
      report.model,
      folderName(report.workspace),
      report.id,
    ];
    this.#showTitle(oneLine(report.goal, 200));
    this.#showState([report.state, report.verified, Boolean(report.waiting)]);
    this.#showFigures(figures.filter(Boolean));
    this.#links.flow.hidden = !report.flow;
    this.#changed.hidden = !report.changed_count;
    this.#changed.textContent = number(report.changed_count ?? 0);
    this.element.classList.toggle("is-running", report.state === "running");
  }

  #showTitle = onChange((title) => fill(this.#title, title));
  #showFigures = onChange((figures) => fill(this.#figures, figures.map((text) => h("span", text))));
  // A goal that asks in its terminal is still running.
  #showState = onChange(([state, verified, isAsking]) =>
    fill(this.#state, stateBadge(isAsking ? "waiting" : state, verified)),
  );
}
