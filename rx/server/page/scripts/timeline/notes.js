// The events that take one line. Each gives its words and their tone, or nothing.

import { count, duration, oneLine } from "../common/words.js";

const RESTORED_BY_RX = ["attempt", "rollback", "branch"];

const NOTES = {
  "context.compacted": () => ["Older steps were shortened to fit the window."],
  "model.routed": (data) => [data.reason, data.from && "warn"],
  "model.failed": (data) =>
    data.retry_in_s == null
      ? [data.error, "bad"]
      : [`${data.error} Trying again in ${duration(data.retry_in_s)}.`, "warn"],
  "goal.forked": (data) => [`Forked from ${data.parent} after step ${data.step}.`],
  "goal.judged": (data) => [verdictInWords(data)],
  "check.touched": (data) => [data.warning, "warn"],
  "workspace.unwatched": (data) => [data.error, "warn"],
  "workspace.restoring": ({ why, count: files }) => {
    const who = RESTORED_BY_RX.includes(why) ? "rx" : `\`rx ${why}\``;
    return [`${who} ${["apply", "branch"].includes(why) ? "changed" : "reverted"} ${count(files, "file")}.`];
  },
  "flow.started": (data) => data.round > 1 && [`The flow ${data.name} starts again.`],
  "stage.judged": (data, run) =>
    data.verdict === "reject" && [`${run} was rejected (${data.phase}). ${data.reason}`, "warn"],
  "stage.ranked": (data) =>
    data.winner && [`Branch ${data.winner} wins. The order is ${data.order.join(", ")}.`],
  "stage.finished": (data, run) => {
    if (data.status === "failed") return [`${run} failed. ${data.reason}`, "bad"];
    return data.status === "defaulted" && [`${run} failed, so its default holds.`, "warn"];
  },
};

export function noteOf({ type, data, run }) {
  return Object.hasOwn(NOTES, type) ? NOTES[type](data, run) : null;
}

/** The title of a message that the user did not write. */
export function titleOfMessage({ source, text }) {
  if (source === "attachment") return oneLine(text.split("\n", 1)[0], 200);
  if (source === "memory") return "Recalled from memory";
  if (source === "workspace") return "Showed the model files of the workspace";
  return `rx: ${oneLine(text, 160)}`;
}

function verdictInWords({ by, score, note, model }) {
  if (by === "test") return `The hidden test ${score ? "passed" : "failed"}.`;
  const judged = score == null ? "no score" : `it ${score.toFixed(2)} (model-labelled)`;
  const said = by === "user" ? `Rated ${score ? "good" : "bad"}` : `The judge ${model} gave ${judged}`;
  return note ? `${said}: ${note}` : `${said}.`;
}
