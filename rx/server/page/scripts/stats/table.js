// A table whose first column names its rows. On a narrow screen it scrolls sideways.

import { h } from "../common/dom.js";

export function table(label, heads, rows) {
  return h(
    "div.table-frame",
    { tabindex: 0, role: "group", "aria-label": label },
    h(
      "table",
      h("thead", h("tr", heads.map((head) => h("th", { scope: "col" }, head)))),
      h("tbody", rows.map(([name, ...cells]) => h("tr", h("th", { scope: "row" }, name), cells.map((cell) => h("td", cell))))),
    ),
  );
}
