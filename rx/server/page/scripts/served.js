// The page of `rx serve`: the list of goals, and beside it the view that the address names.

import { fill, h, setAttributes } from "./common/dom.js";
import { icon } from "./common/icons.js";
import { themeButton } from "./common/theme.js";
import { placeIn } from "./goal/address.js";
import { GoalView } from "./served/goal.js";
import { GoalList } from "./served/list.js";
import { clearNotice, notices } from "./served/notices.js";
import { bindShortcuts } from "./served/shortcuts.js";
import { StartView } from "./served/start.js";
import { signOut } from "./served/token.js";
import { StatsView } from "./stats/view.js";

const main = h("main", { tabindex: -1 });
const statsLink = h("a.button.quiet", { href: "#/stats" }, icon("chart"), "Statistics");
const title = { text: "", waiting: 0 };
let open = { key: null, view: null, id: null };

const list = new GoalList((goals, waiting) => {
  if (goals.has(open.id)) open.view.hear(goals.get(open.id).state);
  showTitle({ waiting });
});
const shell = { setTitle: (text) => showTitle({ text }), refreshList: () => list.refresh() };
const explainKeys = bindShortcuts([
  ["n", "Start a new goal", () => (location.hash = "#/new")],
  ["/", "Search the goals", () => list.search.focus()],
  ["j", "Open the next goal", () => list.step(1)],
  ["k", "Open the goal before", () => list.step(-1)],
  ["m", "Write to the goal", () => document.getElementById("message")?.focus()],
  ["a", "Go to what needs an answer", goToQuestion],
  ["s", "Open the statistics", () => statsLink.click()],
]);

function showTitle(change) {
  const { text, waiting } = Object.assign(title, change);
  document.title = `${waiting ? `(${waiting}) ` : ""}${text} · rx`;
}

function goToQuestion() {
  const jump = main.querySelector(".jump.primary:not([hidden])");
  if (jump) jump.click();
  else main.querySelector(".approval")?.focus();
}

async function followAddress(event) {
  const [name, id, ...rest] = location.hash.split("/").slice(1);
  const goal = name === "goals" && id ? id : null;
  const key = goal ? `goals/${goal}` : name === "stats" ? name : "new";
  const isAnother = key !== open.key;
  document.body.classList.toggle("at-home", key === "new" && name !== "new");
  if (isAnother) {
    open.view?.close();
    const view = goal ? new GoalView(goal, shell) : key === "stats" ? new StatsView(shell) : new StartView(shell);
    open = { key, view, id: goal };
    clearNotice();
    fill(main, view.element);
    scrollTo(0, 0);
    list.select(goal);
    list.refresh();
    setAttributes(statsLink, { "aria-current": key === "stats" && "page" });
  }
  const [{ view }, place, focused] = [open, placeIn(rest), document.activeElement];
  await view.go?.(place);
  // A screen reader has to learn of the new view, unless the reader has moved on meanwhile.
  if (!event || view !== open.view || document.activeElement !== focused) return;
  if (name === "new") main.querySelector("textarea").focus();
  else if (isAnother) main.querySelector("h1")?.focus({ preventScroll: true });
}

function tool(label, mark, onclick) {
  return h("button.quiet.square", { type: "button", "aria-label": label, title: label, onclick }, icon(mark));
}

history.scrollRestoration = "manual";
document.body.classList.add("served");
document.body.append(
  h("button.skip", { type: "button", onclick: () => main.focus({ preventScroll: true }) }, "Skip to the content"),
  h(
    "aside.sidebar",
    h("div.brand", h("a.logo", { href: "#/", "aria-label": "rx, home" }, "rx"), h("a.button.primary", { href: "#/new" }, icon("plus"), "New goal")),
    list.element,
    h("div.tools", statsLink, tool("Keyboard shortcuts", "keys", explainKeys), themeButton(), tool("Sign out", "leave", signOut)),
  ),
  main,
  notices,
);
addEventListener("hashchange", followAddress);
followAddress();
