// The server, its folders, and the goals that are under way.

const UNDER_WAY = ["running", "queued", "waiting", "crashed"];
const MOST_GOALS = 20;

export async function statusOf(client, signal) {
  const [server, workspaces, goals] = await Promise.all([
    client.get("/status", {}, signal),
    client.get("/workspaces", {}, signal),
    client.get("/goals", { state: UNDER_WAY, limit: MOST_GOALS }, signal),
  ]);
  return {
    url: client.url,
    ...server,
    workspaces: workspaces.data,
    goals: goals.data,
    has_more_goals: goals.has_more,
  };
}

export function describeStatus(status) {
  const { version, url, running, max_goals, queued } = status;
  return [
    `rx ${version} at ${url}: ${running} of ${max_goals} running, ${queued} queued`,
    `Serving ${status.workspaces.map((workspace) => oneLine(workspace.path)).join(", ")}`,
    ...status.goals.map(({ id, state, goal }) => `${id}  ${state}  ${oneLine(goal)}`),
    ...(status.has_more_goals ? ["`rx ls` lists the rest."] : []),
  ].join("\n");
}

/** With no control character, which a terminal would obey. */
function oneLine(text) {
  return text.replace(/[\s\p{Cc}]+/gu, " ").trim();
}
