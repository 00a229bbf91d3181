// Serves the timeline from a log that the page holds, as the server's `steps` does.

import { isStep } from "./entries.js";

export function readerOf(events) {
  const starts = events.flatMap((event, index) => (isStep(event) ? index : []));
  return async (count, until) => {
    const last = Math.min(until ?? Infinity, starts.length);
    const first = Math.max(last - count + 1, 1);
    const part = events.slice(first > 1 ? starts[first - 1] : 0, starts[last] ?? events.length);
    return { first_step: first, steps: starts.length, events: part };
  };
}
