// Follows a goal's events, each once and in order, across broken connections.

import { goalPath, request } from "./api.js";
import { pause } from "./pacing.js";

const SILENCE_MS = 60_000; // the server sends a comment far more often

/** `take` gets the events after `after`, some at a time, until the signal fires. */
export async function follow(id, after, take, signal) {
  let seq = after;
  while (!signal.aborted) {
    // A browser has only six connections to a server, so a tab out of sight gives its own back.
    if (document.hidden) {
      await pause(250, signal);
      continue;
    }
    const link = new AbortController();
    const hangUp = () => link.abort();
    signal.addEventListener("abort", hangUp, { signal: link.signal });
    document.addEventListener("visibilitychange", hangUp, { signal: link.signal });
    for await (const events of batches(id, seq, link)) {
      const fresh = events.filter((event) => event.seq > seq);
      if (!fresh.length || signal.aborted) continue;
      seq = fresh.at(-1).seq;
      take(fresh);
    }
    await pause(1000, signal);
  }
}

/** Ends with the connection, however that ends. */
async function* batches(id, after, link) {
  let watchdog;
  try {
    const response = await request(goalPath(id, "events"), { query: { after, follow: true }, signal: link.signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (;;) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => link.abort(), SILENCE_MS);
      const { value, done } = await reader.read();
      if (done) return;
      const lines = value.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop();
      yield lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice(5)));
    }
  } catch {
    // The caller connects again. What is wrong with the goal, its report says.
  } finally {
    clearTimeout(watchdog);
    link.abort();
  }
}
