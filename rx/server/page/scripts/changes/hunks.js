// Draws the lines of a unified diff, with their numbers.

import { h } from "../common/dom.js";
import { revealed } from "../common/reveal.js";

const HUNK = /^@@ -(\d+)(?:,\d+)? \+(\d+)/;

export function hunks(lines) {
  let before = 1;
  let after = 1;
  const rows = lines.map((line) => {
    const place = HUNK.exec(line);
    if (place) [before, after] = [Number(place[1]), Number(place[2])];
    if (line[0] === "+") return row("added", "", after++, line);
    if (line[0] === "-") return row("removed", before++, "", line);
    return line[0] === " " ? row("kept", before++, after++, line) : row("remark", "", "", line);
  });
  return h("div.hunks", rows);
}

export function lineCounts(added, removed) {
  return h("span.line-counts", h("span.good", `+${added}`), " ", h("span.bad", `−${removed}`));
}

// The numbers are drawn by the style sheet, which keeps them out of a selection.
function row(kind, before, after, line) {
  const numbers = { "data-before": before, "data-after": after, "aria-hidden": "true" };
  return h(`div.${kind}`, h("span.numbers", numbers), h("span.line", revealed(line)));
}
