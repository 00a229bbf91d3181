// What a goal has changed, a file at a time.

import { disclosure, fill, h, onChange } from "../common/dom.js";
import { excerpt } from "../common/excerpt.js";
import { icon } from "../common/icons.js";
import { revealed } from "../common/reveal.js";
import { count } from "../common/words.js";
import { hunks, lineCounts } from "./hunks.js";
import { filesIn } from "./patch.js";

const LINES_A_FILE = 300;
const LINES_OPEN_AT_FIRST = 2000;

export class ChangesPanel {
  element = h("div.changes", h("p.empty", "Loading the changes…"));
  #isOpen = new Map(); // by path
  #onMore;

  /** Without `onMore`, the rest of a patch that was cut is not to be had. */
  constructor(onMore) {
    this.#onMore = onMore;
  }

  /** `{ patch, changed_count, is_cut }`, or `{ fault }`. */
  show = onChange((diff) => {
    const files = filesIn(diff.patch ?? "");
    if (!files.length) {
      fill(this.element, h("p.empty", diff.fault ?? "The goal has changed no file."));
      return;
    }
    const sum = (name) => files.reduce((total, file) => total + file[name], 0);
    let lines = 0;
    fill(
      this.element,
      h(
        "h2.changes-total",
        `${count(Math.max(diff.changed_count, files.length), "file")} changed `,
        !diff.is_cut && lineCounts(sum("added"), sum("removed")),
      ),
      files.map((file) => {
        const hasRoom = lines < LINES_OPEN_AT_FIRST;
        lines += Math.min(file.hunks.length, LINES_A_FILE) + 1;
        return this.#file(file, hasRoom);
      }),
      diff.is_cut && this.#rest(),
    );
  });

  #file(file, hasRoom) {
    const title = [
      icon("chevron"),
      h("span.path", revealed(file.path)),
      file.change !== "changed" && h("span.tag", file.change),
      file.hunks.length > 0 && lineCounts(file.added, file.removed),
    ];
    const content = () =>
      h(
        "div.card-body",
        file.remarks.map((remark) => h("p.remark", remark)),
        file.hunks.length
          ? excerpt(file.hunks.join("\n"), hunks, { most: LINES_A_FILE })
          : !file.remarks.length && h("p.remark", "An empty file."),
      );
    return disclosure("details.card.file", title, content, {
      open: this.#isOpen.get(file.path) ?? hasRoom,
      onToggle: (open) => this.#isOpen.set(file.path, open),
    });
  }

  #rest() {
    if (!this.#onMore) return h("p.empty", "The rest of the patch is left out, for its size.");
    return h("p.pager", h("button", { type: "button", onclick: this.#onMore }, "Show more changes"));
  }
}
