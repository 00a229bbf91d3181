// The goals, the latest first, with a search and a filter.

import { fill, h, onChange, setAttributes } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { lookOf } from "../common/states.js";
import { ofTab } from "../common/storage.js";
import { age, count, folderName, oneLine } from "../common/words.js";
import { linkToGoal } from "../goal/address.js";
import { get } from "./api.js";
import { scheduled } from "./pacing.js";

const FILTERS = [
  ["All states", []],
  ["Needs you", ["waiting"]],
  ["At work", ["running", "queued"]],
  ["Done", ["done"]],
  ["Failed", ["failed", "model_error", "crashed"]],
  ["Stopped", ["interrupted", "limit"]],
];
const A_PAGE = 50;
const LOOK_MS = 2000;
const LOOK_UNSEEN_MS = 10_000;

export class GoalList {
  search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search the goals", maxlength: 200 });
  refresh = scheduled(() => this.#read());
  #filter = h("select", { "aria-label": "State" }, FILTERS.map(([label], value) => h("option", { value }, label)));
  #list = h("ul.goal-list", { onkeydown: (event) => this.#moveFocus(event) });
  #remark = h("p.list-remark", { role: "status" });
  #more = h("button.quiet", { type: "button", hidden: true, onclick: () => this.#widen() }, "Show older goals");
  #rows = new Map();
  #pages = 1;
  #current = null;
  #onRead;

  /** `onRead(goals, waiting)` gets the goals shown, and how many of all need a person. */
  constructor(onRead) {
    this.#onRead = onRead;
    this.search.value = ofTab.get("search");
    this.#filter.value = ofTab.get("filter") || "0";
    this.element = h(
      "nav.goals",
      { "aria-label": "Goals" },
      h("div.narrowing", { role: "search", oninput: () => this.#narrow() }, h("div.search", icon("search"), this.search), this.#filter),
      h("div.goals-scroller", this.#list, this.#remark, this.#more),
    );
    document.addEventListener("visibilitychange", () => this.refresh());
    this.refresh();
  }

  select(id) {
    this.#current = id;
    for (const [each, row] of this.#rows) setAttributes(row.link, { "aria-current": each === id && "page" });
  }

  /** Opens the goal so many places further down. */
  step(by) {
    const links = [...this.#list.querySelectorAll("a")];
    const next = links[links.indexOf(this.#rows.get(this.#current)?.link) + by];
    next?.scrollIntoView({ block: "nearest" });
    next?.click();
  }

  #narrow() {
    ofTab.set("search", this.search.value);
    ofTab.set("filter", this.#filter.value);
    this.#pages = 1;
    this.refresh(150);
  }

  #widen() {
    this.#pages++;
    this.refresh();
  }

  async #read() {
    const query = { state: FILTERS[this.#filter.value]?.[1], contains: this.search.value.trim(), limit: A_PAGE };
    const goals = new Map(); // one may move from page to page between two requests
    try {
      let hasMore = true;
      for (let page = 0; page < this.#pages && hasMore; page++) {
        const answer = await get("goals", { ...query, offset: page * A_PAGE });
        for (const goal of answer.data) goals.set(goal.id, goal);
        hasMore = answer.has_more;
      }
      const isNarrowed = query.contains || query.state?.length;
      this.#draw(goals);
      this.#more.hidden = !hasMore;
      this.#say(goals.size ? "" : isNarrowed ? "No goal matches." : "No goals yet.");
      const all = isNarrowed ? (await get("goals", { state: "waiting", limit: A_PAGE })).data : [...goals.values()];
      this.#onRead(goals, all.filter((goal) => goal.state === "waiting").length);
    } catch (error) {
      if (!error.mayPass) this.#say(error.message);
    } finally {
      this.refresh(document.hidden ? LOOK_UNSEEN_MS : LOOK_MS);
    }
  }

  #say = onChange((text) => fill(this.#remark, text));

  /** Rows are kept and moved, so that the focus stays on its goal. */
  #draw(goals) {
    const focused = document.activeElement;
    const hasFolders = new Set([...goals.values()].map((goal) => goal.workspace)).size > 1;
    for (const [id, row] of this.#rows) {
      if (goals.has(id)) continue;
      row.item.remove();
      this.#rows.delete(id);
    }
    [...goals.values()].forEach((goal, place) => {
      if (!this.#rows.has(goal.id)) this.#rows.set(goal.id, newRow(goal.id));
      const { item, draw } = this.#rows.get(goal.id);
      draw({ ...goal, folder: hasFolders && folderName(goal.workspace), age: age(goal.updated_at) });
      if (this.#list.children[place] !== item) this.#list.insertBefore(item, this.#list.children[place] ?? null);
    });
    if (this.#list.contains(focused)) focused.focus({ preventScroll: true });
    this.select(this.#current);
  }

  #moveFocus(event) {
    const item = event.target.closest("li");
    const next = { ArrowDown: item?.nextElementSibling, ArrowUp: item?.previousElementSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    next.firstChild.focus();
  }
}

function newRow(id) {
  const link = h("a", { href: linkToGoal(id) });
  const draw = onChange((goal) => {
    const { label, tone, mark } = lookOf(goal.state);
    const facts = [goal.folder, count(goal.steps, "step"), goal.age].filter(Boolean);
    fill(
      link,
      h(`span.row-sign.${tone}`, icon(mark)),
      h("span.row-text", { dir: "auto" }, oneLine(goal.goal, 160)),
      h("span.row-about", h(`span.${tone}`, label), ` · ${facts.join(" · ")}`),
    );
  });
  return { item: h("li", link), link, draw };
}
