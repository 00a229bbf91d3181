// The buttons above a goal, and their dialogs.

import { h } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { isAtWork } from "../common/states.js";
import { linkToGoal } from "../goal/address.js";
import { goalPath, post, request } from "./api.js";
import { Draft, field, openDialog } from "./forms.js";
import { tell, tellFault } from "./notices.js";

const RESUMABLE = ["crashed", "interrupted", "limit", "model_error", "waiting"];

export class Actions {
  #report;
  #act;
  #stop = button("Stop", "stop", () => this.#act("stop"));
  #resume = button("Resume", "play", () => (this.#report.state === "limit" ? this.#raiseLimit() : this.#act("resume")));
  #fork = button("Fork", "fork", () => this.fork(this.#report.steps));
  #export = button("Export", "download", () => download(this.#report.id));
  elements = [this.#stop, this.#resume, this.#fork, this.#export];

  /** `act(verb, body)` posts to the goal. */
  constructor(act) {
    this.#act = act;
  }

  show(report) {
    const focused = document.activeElement;
    this.#report = report;
    this.#stop.hidden = !isAtWork(report.state);
    this.#resume.hidden = !RESUMABLE.includes(report.state) || Boolean(report.waiting);
    this.#fork.hidden = this.#export.hidden = !report.last_seq;
    if (this.elements.includes(focused) && focused.hidden) this.elements.find((each) => !each.hidden)?.focus();
  }

  fork(step) {
    const { id, steps } = this.#report;
    const at = h("input", { type: "number", min: 0, max: Math.max(steps, step), value: step, required: true });
    const message = new Draft(`${id}.fork`, { rows: 3, autofocus: true, placeholder: "Use a queue instead" });
    const start = h("input", { type: "checkbox", checked: true });
    const content = [
      h("p.muted", "A new goal with the history and the files as of that step, in a private copy of the workspace."),
      field("After step", at, "(0 is the start)"),
      field("What should it do differently?", message.element, "(optional)"),
      h("label.choice", start, "Start it at once"),
    ];
    const work = () =>
      message.spend(async (text) => {
        const body = { at: at.valueAsNumber, message: text || undefined, start: start.checked };
        const fork = await post(goalPath(id, "fork"), body);
        openNewGoal(fork);
      });
    openDialog("Fork the goal", content, { verb: "Fork", work });
  }

  #raiseLimit() {
    const steps = h("input", { type: "number", min: 1 });
    const message = new Draft(`${this.#report.id}.resume`, { rows: 2 });
    const content = [
      h("p.muted", this.#report.result),
      field("New limit of steps", steps, "(up to the server’s own)"),
      field("Message", message.element, "(starts the count of steps again)"),
    ];
    const work = () =>
      message.spend((text) => this.#act("resume", { message: text || undefined, max_steps: steps.valueAsNumber || undefined }));
    openDialog("Resume the goal", content, { verb: "Resume", work });
  }
}

export function openNewGoal(report) {
  addEventListener("hashchange", () => report.notices?.length && tell(report.notices.join("\n")), { once: true });
  location.hash = linkToGoal(report.id);
}

function button(label, mark, work) {
  const onclick = async () => {
    if (element.hasAttribute("aria-disabled")) return;
    element.setAttribute("aria-disabled", "true");
    try {
      await work();
    } catch (error) {
      tellFault(error);
    } finally {
      element.removeAttribute("aria-disabled");
    }
  };
  const element = h("button.action", { type: "button", hidden: true, onclick }, icon(mark), h("span", label));
  return element;
}

async function download(id) {
  const file = await (await request(goalPath(id, "html"), {})).blob();
  const href = URL.createObjectURL(file);
  h("a", { href, download: `rx-${id}.html` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
