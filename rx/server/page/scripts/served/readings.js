// Reads what a goal's other tabs show. A fault takes the content's place.

import { get, goalPath } from "./api.js";
import { patiently } from "./pacing.js";

export function readFlow(id, signal) {
  return orFault(() => get(goalPath(id, "flow"), {}, signal), signal);
}

/** The patch comes in pages, of which this joins so many. */
export function readDiff(id, pages, signal) {
  return orFault(async () => {
    const diff = { patch: "", changed_count: 0, is_cut: true };
    for (let page = 0, offset = 0; page < pages && diff.is_cut; page++) {
      const part = await get(goalPath(id, "diff"), { offset }, signal);
      offset = part.next_offset;
      Object.assign(diff, { patch: diff.patch + part.patch, changed_count: part.changed_count, is_cut: offset !== null });
    }
    return diff;
  }, signal);
}

function orFault(read, signal) {
  return patiently(read, signal).catch((error) => ({ fault: error.message }));
}
