// The bearer token: taken from the server's link, kept by the browser, and asked for if refused.

import { fill, h } from "../common/dom.js";
import { ofBrowser } from "../common/storage.js";

const FITS_A_HEADER = /^[\x20-\x7e]+$/;

let token = takeFromAddress() || ofBrowser.get("token");
let asking = null;

export function currentToken() {
  return token;
}

/** Only a token that has worked is kept, so a stale link can't displace a good one. */
export function keepToken(accepted) {
  if (accepted === token && ofBrowser.get("token") !== token) ofBrowser.set("token", token);
}

/** Resolves once there is another token to try. */
export async function replaceToken(refused) {
  if (refused !== token) return;
  const kept = ofBrowser.get("token");
  if (kept && kept !== refused) {
    token = kept;
    return;
  }
  ofBrowser.set("token", "");
  asking ??= ask(refused).then((given) => {
    [token, asking] = [given, null];
  });
  await asking;
}

export function signOut() {
  ofBrowser.set("token", "");
  location.reload();
}

function takeFromAddress() {
  const given = new URLSearchParams(location.search).get("token") ?? "";
  if (location.search) history.replaceState(null, "", location.pathname + location.hash);
  return FITS_A_HEADER.test(given) ? given : "";
}

function ask(refused) {
  const input = h("input", { type: "password", required: true, autocomplete: "off", autofocus: true });
  const fault = h("p.fault", { role: "alert" }, refused && "The server did not accept that token.");
  const form = h(
    "form.form",
    h("h2", "Sign in to rx"),
    h("p.muted", "Open the link that ", h("code", "rx serve"), " printed, or paste it or its token here."),
    h("label.field", "Token", input),
    fault,
    h("div.buttons", h("button.primary", "Sign in")),
  );
  const dialog = h("dialog", { "aria-label": "Sign in to rx" }, form);
  const listening = new AbortController();
  const { signal } = listening;
  return new Promise((resolve) => {
    const finish = (given) => {
      listening.abort();
      dialog.close();
      dialog.remove();
      resolve(given);
    };
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      const given = tokenIn(input.value.trim());
      if (FITS_A_HEADER.test(given)) finish(given);
      else fill(fault, "That is not a token.");
    });
    // The new link may be opened in another tab.
    addEventListener("storage", () => ofBrowser.get("token") && finish(ofBrowser.get("token")), { signal });
    dialog.addEventListener("close", () => dialog.showModal(), { signal });
    document.body.append(dialog);
    dialog.showModal();
  });
}

function tokenIn(text) {
  return (URL.canParse(text) && new URL(text).searchParams.get("token")) || text;
}
