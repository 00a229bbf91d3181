// The part of the address after `#` that says what of a goal is in view.

const TABS = ["timeline", "changes", "flow", "details"];

/** From `changes` or `step/12`, in parts. */
export function placeIn([name, number]) {
  const step = name === "step" && /^[1-9]\d{0,8}$/.test(number) ? Number(number) : null;
  return { tab: TABS.includes(name) ? name : "timeline", step };
}

export function linkToGoal(id) {
  return `#/goals/${encodeURIComponent(id)}`;
}
