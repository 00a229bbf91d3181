// Line drawings on a grid of 16. They only decorate: each stands beside words.

import { svg } from "./dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5";
const PATHS = {
  alert: "M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01",
  back: "M10 3 5 8l5 5",
  chart: "M3 13.5v-5M8 13.5v-11M13 13.5v-8",
  check: "m3 8.5 3.25 3.25L13 4.5",
  chevron: "m6 3.5 4.5 4.5L6 12.5",
  clock: `${RING}M8 4.75V8l2.25 1.5`,
  cross: "m4 4 8 8M12 4l-8 8",
  done: `${RING}M5.25 8.25l2 2 3.5-4`,
  down: "M8 2.5v11M3.5 9 8 13.5 12.5 9",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
  edit: "m2.5 13.5.75-3.25L11 2.5 13.5 5l-7.75 7.75zM9.5 4 12 6.5",
  failed: `${RING}M5.75 5.75l4.5 4.5M10.25 5.75l-4.5 4.5`,
  file: "M9 1.75H3.5v12.5h9V5.25zM9 1.75v3.5h3.5",
  flag: "M3.5 14V2.5h9L10.5 6l2 3.5h-9",
  folder: "M1.75 3.5h4.5l1.5 2h6.5v7.5H1.75z",
  fork: "M4 2v2.5a3 3 0 0 0 3 3h2a3 3 0 0 0 3-3V2M8 7.5V14",
  keys: "M1.75 4h12.5v8H1.75zM4.5 6.75v.01M8 6.75v.01M11.5 6.75v.01M5.5 9.5h5",
  leave: "M6.5 2.5h-4v11h4M10.5 5l3 3-3 3M13.5 8H6",
  pause: `${RING}M6.5 5.75v4.5M9.5 5.75v4.5`,
  play: "M4.5 2.75v10.5L13 8z",
  plus: "M8 3v10M3 8h10",
  question: `${RING}M6.25 6.25A1.75 1.75 0 1 1 8 8v.75M8 11.25v.01`,
  ring: RING,
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 1 0 0-9M10.5 10.5 14 14",
  send: "M8 13.5v-11M3.5 7 8 2.5 12.5 7",
  shield: "M8 1.75 13 3.5V8c0 3-2 5-5 6.25C5 13 3 11 3 8V3.5z",
  spinner: "M8 1.75A6.25 6.25 0 1 1 1.75 8",
  stop: "M4 4h8v8H4z",
  terminal: "m2.5 4 4 4-4 4M8.5 12h5",
  theme: `${RING}M8 1.75v12.5M8 5h5.25M8 8h6M8 11h5.25`,
  tool: "M8 1.75 13.5 5v6L8 14.25 2.5 11V5zM2.5 5 8 8l5.5-3M8 8v6",
};

export function icon(name) {
  const attributes = { viewBox: "0 0 16 16", width: 16, height: 16, "aria-hidden": "true" };
  return svg(`svg.icon.icon-${name}`, attributes, svg("path", { d: PATHS[name] }));
}
