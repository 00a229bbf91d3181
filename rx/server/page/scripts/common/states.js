// How the state of a goal or a stage looks. Colour is never its only sign.

import { h } from "./dom.js";
import { icon } from "./icons.js";

const LOOKS = new Map(
  Object.entries({
    queued: ["Queued", "plain", "clock"],
    running: ["Running", "busy", "spinner"],
    waiting: ["Needs you", "warn", "question"],
    crashed: ["Crashed", "bad", "alert"],
    interrupted: ["Stopped", "plain", "pause"],
    limit: ["At its limit", "warn", "pause"],
    model_error: ["Model error", "bad", "alert"],
    done: ["Done", "good", "done"],
    failed: ["Failed", "bad", "failed"],
    defaulted: ["Defaulted", "warn", "alert"],
    "not run": ["Not run", "plain", "ring"],
    "on call": ["On call", "plain", "shield"],
  }),
);

export const isAtWork = (state) => state === "running" || state === "queued";

/** Where `verified` is given, `done` says whether a check agreed. */
export function lookOf(state, verified) {
  const [label, tone, mark] = LOOKS.get(state) ?? [state, "plain", "ring"];
  const proof = state === "done" && verified != null && (verified ? "verified" : "not verified");
  return { label: proof ? `${label}, ${proof}` : label, tone, mark };
}

export function stateBadge(state, verified) {
  const { label, tone, mark } = lookOf(state, verified);
  return h(`span.badge.${tone}`, icon(mark), label);
}
