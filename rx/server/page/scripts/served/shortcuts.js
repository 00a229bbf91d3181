// Single keys for the common moves. They can be switched off, as speech input would set them off.

import { h } from "../common/dom.js";
import { ofBrowser } from "../common/storage.js";
import { openDialog } from "./forms.js";

/** `shortcuts` holds `[key, what it does, act]`. Returns a function that shows them. */
export function bindShortcuts(shortcuts) {
  const all = [...shortcuts, ["?", "Show these keys", explain]];

  function explain() {
    const onchange = ({ target }) => ofBrowser.set("keys", target.checked ? "" : "off");
    const rows = [...all, ["Esc", "Leave a field"], ["Enter", "Send a message; with Shift, a new line"], ["Ctrl Enter", "Submit a form"]];
    openDialog("Keyboard shortcuts", [
      h("dl.keys", rows.map(([key, what]) => [h("dt", h("kbd", key)), h("dd", what)])),
      h("label.choice", h("input", { type: "checkbox", checked: !ofBrowser.get("keys"), onchange }), "Use single-key shortcuts"),
    ]);
  }

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog[open]")) return;
    if (event.target.matches("input, textarea, select")) {
      if (event.key === "Escape") event.target.blur();
      return;
    }
    const act = all.find(([key]) => key === event.key)?.[2];
    if (!act || ofBrowser.get("keys")) return;
    event.preventDefault();
    act();
  });
  return explain;
}
