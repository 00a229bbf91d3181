// One call of a tool, from its request to its result.

import { hunks, lineCounts } from "../changes/hunks.js";
import { fill, h } from "../common/dom.js";
import { excerpt } from "../common/excerpt.js";
import { icon } from "../common/icons.js";
import { inline } from "../common/prose.js";
import { revealed } from "../common/reveal.js";
import { asText, duration } from "../common/words.js";
import { imagesIn } from "./images.js";

const ICONS = new Map([
  ["exec", "terminal"],
  ["check", "shield"],
  ["read_file", "file"],
  ["list_dir", "folder"],
  ["write_file", "edit"],
  ["edit_file", "edit"],
  ["search", "search"],
  ["ask_user", "question"],
  ["done", "flag"],
  ["submit", "flag"],
]);
const CLOSED_WHEN_OK = ["read_file", "list_dir", "done", "submit"];
const SUBJECTS = ["command", "path", "summary", "question", "query", "pattern", "url"];
const LONGEST_SUBJECT = 200;
const FITS_A_TITLE = 40;
const COLOURS = /\x1b\[[0-9;]*m/g;

export class CallCard {
  element = h("details.card.call");
  #title = h("summary");
  #body = h("div.card-body");
  #facts = {}; // the data of its events, by their type
  #choices;
  #id;

  /** `choices` remembers which calls the reader has opened or closed. */
  constructor(id, choices) {
    this.#id = id;
    this.#choices = choices;
    this.#title.addEventListener("click", () => choices.set(id, !this.element.open));
    this.element.addEventListener("toggle", () => {
      if (!this.#body.firstChild) this.#drawBody();
    });
    this.element.append(this.#title, this.#body);
  }

  add(event) {
    this.#facts[event.type] = event.data;
  }

  draw() {
    const { name, args, result, answer, review } = this.#known;
    const isQuiet = result?.status === "ok" && CLOSED_WHEN_OK.includes(name);
    const hasNews = answer || result?.output || result?.details?.diff || result?.blocks?.length;
    const changed = this.#changedLines;
    const marked = (sign) => changed.filter((line) => line[0] === sign).length;
    fill(
      this.#title,
      icon(ICONS.get(name) ?? "tool"),
      h("span.call-name", name),
      h("span.call-subject", revealed(subjectOf(args).slice(0, LONGEST_SUBJECT).replace(/\n/g, " ↵ "))),
      changed.length > 0 && lineCounts(marked("+"), marked("-")),
      statusOf(result, review, answer),
    );
    this.element.open = this.#choices.get(this.#id) ?? Boolean(hasNews && !isQuiet);
    this.#drawBody();
  }

  // In a flow's branches, the request may lie before the steps that are shown.
  get #known() {
    const { name = "an earlier call", args = {} } = this.#facts["tool.requested"] ?? {};
    const [review, answer] = [this.#facts["call.reviewed"], this.#facts["approval.answered"]];
    return { name, args, review, answer, result: this.#facts["tool.finished"] };
  }

  get #changedLines() {
    const lines = this.#known.result?.details?.diff?.split("\n") ?? [];
    return lines.slice(Math.max(lines.findIndex((line) => line.startsWith("@@")), 0));
  }

  #drawBody() {
    fill(this.#body);
    if (!this.element.open) return;
    const { name, args, result, answer, review } = this.#known;
    const changed = this.#changedLines.join("\n");
    const isRead = CLOSED_WHEN_OK.includes(name);
    const output = result?.output?.replace(COLOURS, "");
    fill(
      this.#body,
      !changed && argumentsOf(args, !result),
      verdictOf(review, answer),
      changed
        ? excerpt(changed, hunks, { most: 24 })
        : output && excerpt(output, plain, { most: isRead ? 24 : 6, fromEnd: !isRead }),
      imagesIn(result?.blocks),
    );
  }
}

function subjectOf(args) {
  const named = SUBJECTS.map((name) => args[name]).find((value) => typeof value === "string");
  return named ?? (Object.keys(args).length ? JSON.stringify(args) : "");
}

/** Left out where the title says it all. */
function argumentsOf(args, isAllThereIs) {
  const entries = Object.entries(args);
  const only = entries.length === 1 && typeof entries[0][1] === "string" ? entries[0][1] : null;
  const isInTitle = only !== null && only.length <= FITS_A_TITLE && !only.includes("\n");
  if (!entries.length || (isInTitle && !isAllThereIs)) return null;
  const text = only ?? entries.map(([name, value]) => `${name}: ${asText(value)}`).join("\n");
  return h("div.call-arguments", excerpt(text, plain, { most: 8 }));
}

function plain(lines) {
  return h("pre.code", revealed(lines.join("\n")));
}

function verdictOf(review, answer) {
  if (review?.tier === "question") return null; // the result holds the answer
  if (answer) {
    const scope = `${answer.always ? ", always" : ""}${answer.lifts_sandbox ? ", outside the sandbox" : ""}`;
    const words = answer.approved ? `Approved${scope}.` : "Denied.";
    return h("p.remark", h("strong", words), " ", inline(review?.reason ?? ""));
  }
  return review?.verdict === "ask" && h("p.remark", inline(review.reason));
}

function statusOf(result, review, answer) {
  if (result) {
    const isOk = result.status === "ok";
    return h(
      "span.call-status",
      h(isOk ? "span.good" : "span.bad", icon(isOk ? "check" : "cross"), h(isOk ? "span.spoken" : "span", result.status)),
      result.duration_ms > 0 && duration(result.duration_ms / 1000),
    );
  }
  if (review?.verdict === "ask" && !answer) {
    return h("span.call-status", h("span.warn", icon("question"), "needs an answer"));
  }
  return h(
    "span.call-status",
    h("span.busy.while-running", icon("spinner"), "running"),
    h("span.while-resting", "no result"),
  );
}
