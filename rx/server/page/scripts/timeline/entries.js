// Turns a run of the log into the timeline's entries. Unknown events are skipped.

import { disclosure, h, spoken } from "../common/dom.js";
import { excerpt } from "../common/excerpt.js";
import { icon } from "../common/icons.js";
import { inline, prose } from "../common/prose.js";
import { lookOf } from "../common/states.js";
import { asText, count, duration, moment } from "../common/words.js";
import { CallCard } from "./call.js";
import { imagesIn } from "./images.js";
import { noteOf, titleOfMessage } from "./notes.js";

const OF_A_CALL = ["tool.requested", "call.reviewed", "approval.answered", "tool.finished"];
const A_STAGES_OWN = ["kernel", "stuck", "workspace"]; // its other messages repeat what was shown
const CHECK_FAILED = "The check failed. ";

const isAside = (run) => run.startsWith("aside-");
export const isStep = (event) => event.type === "model.replied" && !isAside(event.run);

export class Entries {
  element = h("ol.entries", { "aria-label": "Steps" });
  lastStep;
  #options;
  #calls = new Map(); // those without a result, by ID
  #latestStep = new Map(); // by run
  #begun = new Set(["main"]); // before that, an attempt only repeats the goal's messages
  #runAbove = ""; // a step of another run has to say whose it is
  #said = "";
  #model = "";
  #wasWaiting = false;

  /** `options`: `choices` for the calls, `linkTo(step)`, and optionally `onFork(step)`. */
  constructor(firstStep, options) {
    this.lastStep = Math.max(firstStep - 1, 0);
    this.#options = options;
  }

  add(events) {
    const touched = new Set();
    for (const event of events) {
      if (isAside(event.run)) continue;
      if (OF_A_CALL.includes(event.type)) touched.add(this.#addToCall(event));
      else this.#append(this.#entryOf(event));
    }
    for (const card of touched) card.draw();
  }

  #append(entry) {
    if (entry) this.element.append(entry);
  }

  #entryOf(event) {
    const { type, run, data } = event;
    switch (type) {
      case "goal.started":
        return fromUser("Goal", data, event.at);
      case "message.added":
        return this.#message(event);
      case "model.replied":
        return this.#step(event);
      case "run.configured":
        return this.#settings(data.model);
      case "run.stopped":
        return run === "main" && this.#stop(event);
      case "goal.resumed":
        return run === "main" && !this.#wasWaiting && note("Resumed.");
      case "attempt.started":
        this.#begun.add(run);
        this.#append(note(`Attempt ${data.number - 1} failed: ${data.failure}`, "bad"));
        return heading(`Attempt ${data.number}`);
      case "stage.started":
        this.#runAbove = run;
        return heading(run, data.role && data.role !== data.stage ? data.role : data.kind);
    }
    if (type === "stage.judged" && "artifact" in data) {
      return folded(`The result of ${run}`, asText(data.artifact));
    }
    const words = noteOf(event);
    return words && note(...words);
  }

  #addToCall(event) {
    const id = event.data.call;
    if (!this.#calls.has(id)) {
      const card = new CallCard(id, this.#options.choices);
      const step = this.#latestStep.get(event.run);
      if (step) step.append(card.element);
      else this.#append(entry("li.entry", null, card.element));
      this.#calls.set(id, card);
    }
    const card = this.#calls.get(id);
    card.add(event);
    if (event.type === "tool.finished") this.#calls.delete(id);
    return card;
  }

  #step({ run, data, at }) {
    const step = ++this.lastStep;
    const { linkTo, onFork } = this.#options;
    const text = data.text?.trim() ?? "";
    const tokens = data.usage?.output_tokens;
    const about = [moment(at), data.model, duration(data.duration_ms / 1000), tokens && `${count(tokens, "token")} out`];
    const body = h(
      "div.entry-body",
      run.includes(".") && run !== this.#runAbove && h("span.tag", run),
      data.reasoning?.trim() && foldedText("Reasoning", data.reasoning.trim()),
      text && prose(text),
      data.cut_off && h("p.note.warn", "The reply was cut off."),
      !text && !data.calls?.length && h("p.note", "An empty reply."),
    );
    this.#runAbove = run;
    this.#said = text;
    this.#wasWaiting = false;
    this.#begun.add(run);
    this.#latestStep.set(run, body);
    const link = { href: linkTo(step), title: about.filter(Boolean).join(" · ") };
    const label = `Fork after step ${step}`;
    const fork = { type: "button", "aria-label": label, title: label, onclick: () => onFork(step) };
    return h(
      "li.entry.step",
      { "data-step": step, tabindex: -1 },
      h("div.gutter", h("a.step-number", link, spoken("Step "), step)),
      body,
      onFork && h("button.quiet.square.fork", fork, icon("fork")),
    );
  }

  #message({ run, data, at }) {
    const isNew = run.includes(".") ? A_STAGES_OWN.includes(data.source) : this.#begun.has(run);
    if (!isNew || data.source === "check" || data.text.startsWith(CHECK_FAILED)) return null;
    if (data.source === "user") return fromUser("Message", data, at);
    return folded(titleOfMessage(data), data.text, imagesIn(data.blocks));
  }

  #settings({ provider, name }) {
    const before = this.#model;
    if (provider === "rx") return null;
    this.#model = provider === "compatible" ? name : `${provider}:${name}`;
    return before && before !== this.#model && note(`The model is now ${this.#model}.`);
  }

  #stop({ data, at }) {
    this.#wasWaiting = data.reason === "waiting";
    if (this.#wasWaiting) return null; // the call says so
    this.#latestStep.clear();
    const { label, tone, mark } = lookOf(data.reason, data.verified);
    const summary = data.summary?.trim();
    const content = [
      h("div.entry-title", h("h2", label), time(at)),
      summary && summary !== this.#said && prose(summary),
    ];
    return entry(`li.entry.outcome.tone-${tone}`, icon(mark), h("div.bubble", content));
  }
}

function entry(spec, mark, ...content) {
  return h(spec, h("div.gutter", mark && h("span.mark", mark)), h("div.entry-body", content));
}

function time(at) {
  return h("time", { datetime: at }, moment(at));
}

function fromUser(title, { text, blocks }, at) {
  const said = (lines) => h("p.said", { dir: "auto" }, lines.join("\n"));
  const content = [
    h("div.entry-title", h("h2", title), time(at)),
    text.length > 2000 ? excerpt(text, said, { most: 20 }) : said([text]),
    imagesIn(blocks),
  ];
  return entry("li.entry.from-user.tone-busy", icon(title === "Goal" ? "flag" : "send"), h("div.bubble", content));
}

function heading(title, kind) {
  const tag = kind && kind !== "model" && h("span.tag", kind);
  return entry("li.entry.heading", icon("play"), h("h2", title, " ", tag));
}

function note(words, tone) {
  return entry("li.entry", null, h(`p.note.${tone || "plain"}`, inline(words)));
}

function folded(title, text, images) {
  return entry("li.entry", null, foldedText(title, text), images);
}

function foldedText(title, text) {
  return disclosure("details.folded", [icon("chevron"), h("span", title)], () => h("p.said", { dir: "auto" }, text));
}
