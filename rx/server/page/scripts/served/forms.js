// Fields that keep what is typed, and forms that show what went wrong.

import { fill, h, setAttributes } from "../common/dom.js";
import { inline } from "../common/prose.js";
import { ofTab } from "../common/storage.js";

/** A box of text that grows with its content, and outlasts a reload or a look elsewhere. */
export class Draft {
  #key;

  /** With `enterSends`, Enter submits the form, except on a touch screen. Ctrl-Enter always does. */
  constructor(key, attributes, { enterSends = false } = {}) {
    this.#key = `draft.${key}`;
    this.element = h("textarea", { rows: 1, dir: "auto", ...attributes });
    this.element.value = ofTab.get(this.#key);
    this.element.addEventListener("input", () => this.#keep());
    this.element.addEventListener("keydown", (event) => {
      const isPlain = enterSends && !event.shiftKey && !matchMedia("(pointer: coarse)").matches;
      if (event.key !== "Enter" || event.isComposing || !(isPlain || event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      this.element.form?.requestSubmit();
    });
    requestAnimationFrame(() => this.#grow());
  }

  get text() {
    return this.element.value;
  }

  set text(value) {
    this.element.value = value;
    this.#keep();
  }

  /** Empties the box once `work(text)` has succeeded, but for what was typed meanwhile. */
  async spend(work) {
    const sent = this.text;
    const result = await work(sent.trim());
    if (this.text.startsWith(sent)) this.text = this.text.slice(sent.length).trimStart();
    return result;
  }

  #keep() {
    ofTab.set(this.#key, this.text);
    this.#grow();
  }

  #grow() {
    const { style } = this.element;
    if (CSS.supports("field-sizing", "content") || !this.element.offsetParent) return;
    style.height = "auto";
    style.height = `${this.element.scrollHeight + 2}px`;
  }
}

export function field(label, control, hint) {
  return h("label.field", h("span", label, hint && h("span.muted", ` ${hint}`)), control);
}

/** Runs one piece of work at a time for the buttons in `holder`, and shows its fault. */
export class Errand {
  fault = h("p.fault", { role: "alert" });
  #isBusy = false;

  async run(holder, work) {
    if (this.#isBusy) return;
    fill(this.fault);
    this.#mark(holder, true);
    try {
      await work();
    } catch (error) {
      fill(this.fault, inline(error.message));
    } finally {
      this.#mark(holder, false);
    }
  }

  /** As a form's `onsubmit`. */
  submits(work) {
    return (event) => {
      event.preventDefault();
      this.run(event.target, work);
    };
  }

  // Not `disabled`, which would drop the keyboard's focus.
  #mark(holder, isBusy) {
    this.#isBusy = isBusy;
    for (const button of holder.querySelectorAll("button")) setAttributes(button, { "aria-disabled": isBusy && "true" });
  }
}

/** A form in a dialog, which closes when `work` has succeeded. Without `work`, it only tells. */
export function openDialog(title, content, { verb, work } = {}) {
  const errand = new Errand();
  const close = () => dialog.close();
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h(
      "form.form",
      { onsubmit: errand.submits(() => work().then(close)) },
      h("h2", title),
      content,
      errand.fault,
      h("div.buttons", h("button", { type: "button", onclick: close }, work ? "Cancel" : "Close"), work && h("button.primary", verb)),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}
