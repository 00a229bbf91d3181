// The timeline: a window on a goal's steps, which the reader can widen or move.

import { fill, h } from "../common/dom.js";
import { count, number } from "../common/words.js";
import { Entries, isStep } from "./entries.js";

const AT_FIRST = 50;
const A_PAGE = 100;
const MOST_WHILE_FOLLOWING = 600;

export class TimelinePanel {
  element = h("div.timeline");
  isAtTheEnd = false; // then new events belong in the window
  #above = h("div.pager");
  #below = h("div.pager");
  #events = [];
  #firstStep = 1;
  #steps = 0;
  #moves = 0;
  #entries;
  #options;

  /**
   * `read(count, until)` gives `{ first_step, steps, events }`. `onEnd()` is told when the window
   * has reached the log's end, and `onFault(error)` when a button's reading has failed.
   */
  constructor(options) {
    this.#options = { ...options, choices: new Map() };
  }

  get lastSeq() {
    return this.#events.at(-1)?.seq ?? 0;
  }

  get lastEvent() {
    return this.#events.at(-1);
  }

  async showLatest() {
    await this.#move(AT_FIRST, null, (page) => this.#draw(page.first_step, page.events));
  }

  async showFrom(step) {
    await this.#move(AT_FIRST, step + AT_FIRST - 1, (page) => this.#draw(page.first_step, page.events));
  }

  /** Scrolls to a step, and moves the window first if it has to. */
  async reveal(step) {
    if (!this.#stepElement(step)) await this.showFrom(Math.max(step - 5, 1));
    const element = this.#stepElement(step) ?? this.#stepElement(this.#entries?.lastStep);
    this.element.querySelector(".is-target")?.classList.remove("is-target");
    element?.classList.add("is-target");
    element?.scrollIntoView({ block: "start" });
    element?.focus({ preventScroll: true });
  }

  /** Takes the events that come next in the log. `mayTrim` lets the oldest go, to bound memory. */
  append(events, mayTrim) {
    const fresh = events.filter((event) => event.seq > this.lastSeq);
    if (!this.isAtTheEnd || !fresh.length) return;
    this.#extend(fresh);
    const surplus = this.#entries.lastStep - this.#firstStep - A_PAGE;
    if (mayTrim && surplus + A_PAGE > MOST_WHILE_FOLLOWING) {
      const first = this.#events.filter(isStep)[surplus];
      this.#draw(this.#firstStep + surplus, this.#events.slice(this.#events.indexOf(first)));
      this.#drawPagers();
    }
  }

  async #earlier() {
    const anchor = this.#firstStep;
    const top = () => this.#stepElement(anchor)?.getBoundingClientRect().top ?? 0;
    const wasAtTheEnd = this.isAtTheEnd;
    const page = await this.#read(A_PAGE, anchor - 1);
    if (!page) return;
    const before = top();
    this.#draw(page.first_step, [...page.events, ...this.#events]);
    this.isAtTheEnd = wasAtTheEnd;
    this.#drawPagers();
    scrollBy(0, top() - before);
    this.#stepElement(anchor - 1)?.focus({ preventScroll: true });
  }

  async #later() {
    const last = this.#entries.lastStep;
    await this.#move(A_PAGE, last + A_PAGE, (page) =>
      this.#extend(page.events.filter((event) => event.seq > this.lastSeq)),
    );
    this.#stepElement(last + 1)?.focus({ preventScroll: true });
  }

  async #move(steps, until, take) {
    const page = await this.#read(steps, until);
    if (!page) return;
    take(page);
    this.isAtTheEnd = this.#entries.lastStep >= page.steps;
    this.#drawPagers();
    if (this.isAtTheEnd) this.#options.onEnd?.();
  }

  /** Null if the reader has asked for something else meanwhile. */
  async #read(steps, until) {
    const move = ++this.#moves;
    const page = await this.#options.read(steps, until);
    this.#steps = page.steps;
    return move === this.#moves ? page : null;
  }

  #draw(firstStep, events) {
    this.#firstStep = Math.max(firstStep, 1);
    this.#entries = new Entries(firstStep, this.#options);
    this.#events = [];
    this.#extend(events);
    fill(this.element, this.#above, this.#entries.element, this.#below);
  }

  #extend(events) {
    for (const event of events) this.#events.push(event);
    this.#entries.add(events);
  }

  #drawPagers() {
    const button = (label, act) =>
      h("button", { type: "button", onclick: () => act().catch(this.#options.onFault) }, label);
    const [before, after] = [this.#firstStep - 1, this.#steps - this.#entries.lastStep];
    const some = (steps, which) => `Show ${count(Math.min(steps, A_PAGE), `${which} step`)}`;
    fill(this.#above, before > 0 && [button(some(before, "earlier"), () => this.#earlier()), this.#goTo()]);
    fill(this.#below, !this.isAtTheEnd && [button(some(after, "later"), () => this.#later()), this.#goTo()]);
  }

  #goTo() {
    const input = h("input", { type: "number", min: 1, required: true, placeholder: `1–${number(this.#steps)}` });
    const onsubmit = (event) => {
      event.preventDefault();
      const link = this.#options.linkTo(input.valueAsNumber);
      if (link === location.hash) this.reveal(input.valueAsNumber).catch(this.#options.onFault);
      else location.hash = link;
    };
    return h("form.go-to", { onsubmit }, h("label", "Go to step", input), h("button", "Go"));
  }

  #stepElement(step) {
    return this.element.querySelector(`[data-step="${step}"]`);
  }
}
