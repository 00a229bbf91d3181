// Repeats and spaces out work, until a signal says that its view is gone.

/** Ends early when the signal fires. */
export function pause(ms, signal) {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal?.addEventListener("abort", end);
  });
}

/** Tries again for as long as the server is away. */
export async function patiently(work, signal) {
  for (;;) {
    try {
      return await work();
    } catch (error) {
      if (!error.mayPass || signal?.aborted) throw error;
      await pause(1000, signal);
    }
  }
}

/**
 * Gives `ask(withinMs)`, which has `work` start within that time. Asks that come meanwhile are met
 * by one run, and runs never overlap, so the last answer is also the newest.
 */
export function scheduled(work, signal) {
  let due = Infinity;
  let timer;
  let isRunning = false;

  function arm() {
    clearTimeout(timer);
    if (!isRunning && due < Infinity) timer = setTimeout(run, due - performance.now());
  }

  async function run() {
    if (signal?.aborted) return;
    [due, isRunning] = [Infinity, true];
    try {
      await work();
    } finally {
      isRunning = false;
      arm();
    }
  }

  return (withinMs = 0) => {
    due = Math.min(due, performance.now() + withinMs);
    arm();
  };
}
