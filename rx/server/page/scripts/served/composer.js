// The box that steers a goal at work, and takes up one at rest again.

import { fill, h, onChange } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { isAtWork } from "../common/states.js";
import { count } from "../common/words.js";
import { Draft, Errand } from "./forms.js";

export class Composer {
  #draft;
  #report = null;
  #unread = h("p.unread", { role: "status" });

  /** `act(verb, body)` posts to the goal. */
  constructor(id, act) {
    const errand = new Errand();
    const send = (text) => (this.#resumes ? act("resume", { message: text }) : act("say", { text }));
    this.#draft = new Draft(id, { id: "message", "aria-label": "Message to the goal" }, { enterSends: true });
    this.element = h(
      "form.composer",
      { onsubmit: errand.submits(async () => this.#draft.text.trim() && this.#draft.spend(send)) },
      this.#unread,
      errand.fault,
      h("div.composer-box", this.#draft.element, h("button.primary.square", { "aria-label": "Send", title: "Send" }, icon("send"))),
    );
  }

  show(report) {
    this.#report = report;
    this.#draft.element.placeholder = this.#invitation;
    this.#showUnread(report.unread_messages);
  }

  /** Takes in words whose own box has gone. */
  adopt(text, takesFocus) {
    this.#draft.text = [this.#draft.text, text].filter(Boolean).join("\n");
    if (takesFocus) this.focus();
  }

  focus() {
    this.#draft.element.focus({ preventScroll: true });
  }

  #showUnread = onChange((unread) =>
    fill(this.#unread, unread > 0 && [icon("clock"), `${count(unread, "message")} will be read before the next step.`]),
  );

  get #resumes() {
    return !isAtWork(this.#report.state) && !this.#report.waiting;
  }

  get #invitation() {
    const { waiting, state } = this.#report;
    if (waiting?.is_question) return "Answer the question…";
    if (!this.#resumes) return "Steer the goal…";
    return ["done", "failed"].includes(state) ? "Follow up…" : "Resume with a message…";
  }
}
