// Shows the characters that would be invisible, or would reorder the text around them.

import { h } from "./dom.js";

const HIDDEN = /((?![ \t\n])[\p{Cc}\p{Cf}\p{Co}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/u;

export function hasHidden(text) {
  return HIDDEN.test(text);
}

/** The text as children for an element, with a badge such as U+202E for each of those. */
export function revealed(text) {
  return text.split(HIDDEN).map((part, index) => (index % 2 ? badge(part) : part));
}

function badge(character) {
  const code = character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return h("mark.unseen", `U+${code}`);
}
