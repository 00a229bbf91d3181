// The call that waits for a person. It is shown whole, since the answer covers exactly this.

import { fill, h, onChange } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { inline } from "../common/prose.js";
import { hasHidden, revealed } from "../common/reveal.js";
import { asText, count } from "../common/words.js";
import { Draft, Errand, field } from "./forms.js";

// A click that was meant for the call before must not approve this one.
const SETTLING_MS = 600;

export class Approval {
  element = h("div.approval-place");
  #id;
  #act;
  #words = null;
  #isSending = false;

  /** `act(verb, body)` posts to the goal. `rescue(text)` takes words that have lost their box. */
  constructor(id, act, rescue) {
    this.#id = id;
    this.#act = act;
    this.show = onChange((waiting) => {
      const left = this.#words;
      if (left?.text && !this.#isSending) {
        rescue(left.text, document.activeElement === left.element);
        left.text = "";
      }
      this.#words = null;
      fill(this.element, waiting && (waiting.is_question ? this.#question(waiting) : this.#request(waiting)));
    });
  }

  async #send(words, verb, body) {
    this.#isSending = true;
    try {
      await words.spend((text) => this.#act(verb, body(text)));
    } finally {
      this.#isSending = false;
    }
  }

  #question({ call, reason }) {
    const errand = new Errand();
    const answer = (this.#words = new Draft(`${this.#id}.${call}`, { required: true }, { enterSends: true }));
    return card(
      { onsubmit: errand.submits(() => this.#send(answer, "say", (text) => ({ text }))) },
      "A question for you",
      h("p.said", { dir: "auto" }, revealed(reason)),
      field("Your answer", answer.element),
      errand.fault,
      h("div.buttons", h("button.primary", "Answer")),
    );
  }

  #request({ call, tool, reason, arguments: args, rule, lifts_sandbox: liftsSandbox }) {
    const errand = new Errand();
    const why = (this.#words = new Draft(`${this.#id}.${call}`, {}));
    const shownAt = performance.now();
    const approve = (always) => () => {
      if (performance.now() - shownAt >= SETTLING_MS) errand.run(form, () => this.#act("approve", { call, always }));
    };
    const approving = [
      rule?.length > 0 && h("button", { type: "button", onclick: approve(true) }, "Always allow"),
      h("button.primary", { type: "button", onclick: approve(false) }, icon("check"), "Approve"),
    ].filter(Boolean);
    const form = card(
      { onsubmit: errand.submits(() => this.#send(why, "deny", (text) => ({ call, reason: text }))) },
      [h("span", revealed(tool)), " needs your approval"],
      Object.entries(args).map(([name, value]) => argument(name, asText(value))),
      h("p.said", inline(reason)),
      liftsSandbox && warning("If approved, it runs OUTSIDE the sandbox, with your keys and all of your files."),
      rule?.length > 0 && h("p.muted", "“Always allow” covers: ", rule.map((each) => [h("code", revealed(each)), " "])),
      errand.fault,
      h("div.answers", field("If you deny it, say why", why.element, "(optional)"), h("div.buttons", h("button", icon("cross"), "Deny"), approving)),
    );
    for (const button of approving) {
      button.setAttribute("aria-disabled", "true");
      setTimeout(() => button.removeAttribute("aria-disabled"), SETTLING_MS + 20);
    }
    return form;
  }
}

function card(attributes, title, ...content) {
  const about = { "aria-labelledby": "asking", tabindex: -1, ...attributes };
  return h("form.approval.tone-warn", about, h("h2", { id: "asking" }, icon("question"), h("span", title)), content);
}

function argument(name, text) {
  const lines = text.split("\n").length;
  return h(
    "div.argument",
    h("p.muted", revealed(name), lines > 1 && ` (${count(lines, "line")})`),
    h("pre.code.exact", revealed(text)),
    hasHidden(text) && warning("This holds invisible or direction-changing characters, shown by their code."),
  );
}

function warning(text) {
  return h("p.warning.bad", icon("alert"), text);
}
