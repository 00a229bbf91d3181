// Long output: some lines of it, and a button for the rest.

import { fill, h } from "./dom.js";
import { count } from "./words.js";

const LONGEST_LINE = 400;

/** `draw` turns lines into an element. */
export function excerpt(text, draw, { most, fromEnd = false }) {
  const lines = text.replace(/\n+$/, "").split("\n");
  const kept = lines.length <= most + 2 ? lines : fromEnd ? lines.slice(-most) : lines.slice(0, most);
  if (kept === lines && lines.every((line) => line.length <= LONGEST_LINE)) return draw(lines);

  const clipped = kept.map((line) =>
    line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}…` : line,
  );
  const shown = h("div");
  const button = h("button.more", { type: "button", onclick: () => show(!isWhole) });
  let isWhole = false;

  function show(whole) {
    isWhole = whole;
    fill(shown, draw(whole ? lines : clipped));
    fill(button, whole ? "Show less" : `Show all ${kept === lines ? "of it" : count(lines.length, "line")}`);
    button.setAttribute("aria-expanded", String(whole));
  }

  show(false);
  return h("div", fromEnd ? [button, shown] : [shown, button]);
}
