// The top of a view.

import { h } from "../common/dom.js";
import { icon } from "../common/icons.js";

/** Only on a narrow screen, where the list of goals is a view of its own. */
export function backLink() {
  return h("a.button.quiet.square.back", { href: "#/", "aria-label": "All goals" }, icon("back"));
}

export function heading(title, ...beside) {
  return h("header.heading-row", backLink(), h("h1", { tabindex: -1 }, title), beside);
}
