// The form for a new goal. It offers only what the server allows.

import { fill, h } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { ofTab } from "../common/storage.js";
import { openNewGoal } from "./actions.js";
import { get, post } from "./api.js";
import { Draft, Errand, field } from "./forms.js";
import { heading } from "./heading.js";
import { patiently } from "./pacing.js";

export class StartView {
  #life = new AbortController();
  #errand = new Errand();
  #goal = new Draft("new", { rows: 5, required: true, placeholder: "Make the failing tests pass, without changing them" });
  #options = h("div.options");
  #chosen = JSON.parse(ofTab.get("draft.options") || "{}");
  #workspaces = [];
  #attempt = null;

  constructor(shell) {
    shell.setTitle("New goal");
    this.element = h(
      "div.view",
      heading("New goal"),
      h(
        "form.form",
        { onsubmit: this.#errand.submits(() => this.#goal.spend((text) => this.#start(text))) },
        field("What should rx do?", this.#goal.element),
        this.#options,
        this.#errand.fault,
        h("div.buttons", h("p.muted", "It goes on after you close this page."), h("button.primary", icon("play"), "Start")),
      ),
    );
    this.#options.addEventListener("input", ({ target }) => this.#choose(target));
    this.#readWorkspaces();
  }

  close() {
    this.#life.abort();
  }

  async #readWorkspaces() {
    const { signal } = this.#life;
    try {
      this.#workspaces = (await patiently(() => get("workspaces", {}, signal), signal)).data;
      this.#drawOptions();
    } catch (error) {
      fill(this.#errand.fault, error.message);
    }
  }

  #choose(control) {
    this.#chosen[control.name] = valueOf(control);
    ofTab.set("draft.options", JSON.stringify(this.#chosen));
    if (control.name !== "workspace") return;
    this.#drawOptions();
    this.#options.querySelector("select").focus();
  }

  #drawOptions() {
    const chosen = this.#chosen;
    const here = this.#workspaces.find(({ path }) => path === chosen.workspace) ?? this.#workspaces[0];
    const select = (name, values, blank) =>
      h(
        "select",
        { name },
        blank && h("option", { value: "" }, blank),
        values.map((value) => h("option", { value, selected: value === chosen[name] }, value)),
      );
    const offer = (label, name, values) => values.length > 0 && field(label, select(name, values, "Default"));
    const input = (name, attributes) => h("input", { name, value: chosen[name], ...attributes });
    const choice = (name, label, hint) =>
      h("label.choice", h("input", { type: "checkbox", name, checked: chosen[name] }), h("span", label, h("span.muted", ` ${hint}`)));
    const check = here.check
      ? field("Check", h("input.command", { value: here.check, readonly: true }), "(set on the server)")
      : here.client_checks &&
        field("Check", input("check", { class: "command", placeholder: "pytest -q", autocapitalize: "off", spellcheck: "false" }), "(it has to pass before the goal is done)");
    fill(
      this.#options,
      h("div.whole-row", field("Workspace", select("workspace", this.#workspaces.map(({ path }) => path)))),
      check && h("div.whole-row", check),
      offer("Model", "model", here.models),
      offer("Flow", "flow", here.flows),
      offer("Profile", "profile", here.profiles),
      field("Most steps", input("max_steps", { type: "number", min: 1, placeholder: "Default" })),
      h("div.whole-row", choice("isolate", "Work in a private copy.", "Your files stay as they are until rx apply.")),
      h("div.whole-row", choice("read_only", "Read only.", "It can look, and change nothing.")),
    );
  }

  async #start(goal) {
    const options = [...this.#options.querySelectorAll("[name]")].map((control) => [control.name, valueOf(control)]);
    const body = { goal, ...Object.fromEntries(options.filter(([, value]) => value)) };
    // If an answer is lost, a second try with the same key starts no second goal.
    if (this.#attempt?.body !== JSON.stringify(body)) {
      this.#attempt = { body: JSON.stringify(body), key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    }
    openNewGoal(await post("goals", body, { "Idempotency-Key": this.#attempt.key }));
  }
}

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  return control.type === "number" ? control.valueAsNumber || null : control.value.trim();
}
