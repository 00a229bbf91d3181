// What the page has to say outside of any view.

import { fill, h } from "../common/dom.js";
import { icon } from "../common/icons.js";
import { inline } from "../common/prose.js";

const connection = h("div", { role: "status" });
const messages = h("div", { role: "alert" });
const announcer = h("div.spoken", { role: "status" });

export const notices = h("div.notices", connection, messages, announcer);

export function showConnection(isUp) {
  if (isUp) fill(connection);
  else if (!connection.firstChild) fill(connection, h("p.notice.warn", icon("spinner"), "The server is away. Reconnecting…"));
}

/** It stays until it is dismissed or replaced. */
export function tell(text, tone = "plain") {
  const dismiss = h("button.quiet.square", { type: "button", "aria-label": "Dismiss", onclick: clearNotice }, icon("cross"));
  fill(messages, h(`p.notice.${tone}`, h("span.said", inline(text)), dismiss));
}

export function tellFault(error) {
  if (error.name !== "AbortError") tell(error.message, "bad");
}

export function clearNotice() {
  fill(messages);
}

export function announce(text) {
  fill(announcer, text);
}
