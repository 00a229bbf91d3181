// Sums in words. What no call reported is unknown, and what only some did is a lower bound.

import { compact, dollars } from "../common/words.js";

export const unpricedCalls = (row) => row.calls_without_price + row.calls_without_usage;

export function costOf(row) {
  if (row.cost === null || (!row.cost && unpricedCalls(row))) return "unknown";
  return `${unpricedCalls(row) ? "≥ " : ""}${dollars(row.cost)}`;
}

export function tokensOf(row) {
  if (row.input_tokens === null) return "unknown";
  return `${row.calls_without_usage ? "≥ " : ""}${compact(row.input_tokens + row.output_tokens)}`;
}
