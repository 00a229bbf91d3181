// A model's text, with Markdown's code, bold and headings. It makes no link and loads no image.

import { h } from "./dom.js";
import { revealed } from "./reveal.js";

const FENCE = /^ {0,3}(`{3,})[^`]*$/;
const INLINE = /(`[^`\n]{1,500}`|\*\*[^*\n]{1,500}\*\*|^#{1,6} .+$)/m;

export function prose(text) {
  const blocks = [];
  let lines = [];
  let fence = null;
  const endBlock = () => {
    const block = lines.join("\n");
    if (fence) blocks.push(h("pre.code", revealed(block)));
    else if (block.trim()) blocks.push(h("p", { dir: "auto" }, inline(block.trim())));
    lines = [];
  };
  for (const line of text.split("\n")) {
    const marks = FENCE.exec(line)?.[1];
    if (marks && marks.length >= (fence?.length ?? 0)) {
      endBlock();
      fence = fence ? null : marks;
    } else {
      lines.push(line);
    }
  }
  endBlock();
  return h("div.prose", blocks);
}

export function inline(text) {
  return text.split(INLINE).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part.startsWith("`")) return h("code", revealed(part.slice(1, -1)));
    return h("strong", part.startsWith("#") ? part.replace(/^#+ /, "") : part.slice(2, -2));
  });
}
