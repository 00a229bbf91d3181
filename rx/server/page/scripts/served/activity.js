// The line under the timeline that says what a goal is doing, where the log can't.

import { fill, h, onChange } from "../common/dom.js";
import { icon } from "../common/icons.js";

export class Activity {
  element = h("p.activity", { tabindex: -1 });

  show(report, lastEvent) {
    this.#draw(activityOf(report, lastEvent));
  }

  #draw = onChange((activity) => fill(this.element, activity && [icon(activity.mark), activity.words]));
}

function activityOf({ state, waiting, last_seq: lastSeq, result }, lastEvent) {
  if (state === "queued") return { mark: "clock", words: "Queued. It starts when another goal makes room." };
  if (!lastSeq && result) return { mark: "alert", words: result };
  if (state === "crashed") return { mark: "alert", words: "Its process has died. Resume goes on from here." };
  // One that was started in a terminal stays where it is.
  if (state === "waiting" && !waiting) return { mark: "pause", words: "Nothing is left to answer. Resume to let it go on." };
  if (state !== "running" || waiting) return null;
  if (lastEvent?.type !== "model.requested") return { mark: "spinner", words: "Working…" };
  const isSummary = lastEvent.run.startsWith("aside-summary");
  return { mark: "spinner", words: isSummary ? "Summarising older steps…" : "Waiting for the model…" };
}
