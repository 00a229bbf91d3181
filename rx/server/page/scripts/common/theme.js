// Light or dark: the system's choice, until the reader makes another.

import { h, setAttributes } from "./dom.js";
import { icon } from "./icons.js";
import { ofBrowser } from "./storage.js";

export function themeButton() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const ofSystem = () => (system.matches ? "dark" : "light");
  const other = () => ((ofBrowser.get("theme") || ofSystem()) === "dark" ? "light" : "dark");
  const button = h("button.quiet.square", { type: "button", onclick: turn }, icon("theme"));

  function turn() {
    ofBrowser.set("theme", other() === ofSystem() ? "" : other());
    apply();
  }

  function apply() {
    const label = `Switch to the ${other()} theme`;
    document.documentElement.dataset.theme = ofBrowser.get("theme");
    setAttributes(button, { "aria-label": label, title: label });
  }

  system.addEventListener("change", apply);
  apply();
  return button;
}
