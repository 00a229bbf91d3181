// What OpenClaw's model may do with rx. No tool approves a call: that is for a person.

import { createHash, randomUUID } from "node:crypto";

import { statusOf } from "./status.js";

// An ID becomes part of a path, where anything else could lead to another route.
const GOAL_ID = /^[A-Za-z0-9][A-Za-z0-9._-]*$/;
// Node's fetch gives up on a response that has not begun within five minutes.
const LONGEST_WAIT_S = 150;
const STATES = "queued running crashed waiting interrupted limit model_error done failed".split(" ");
// A model may number its calls afresh in each conversation.
const THIS_PROCESS = randomUUID();

const text = (description) => ({ type: "string", minLength: 1, description });
const flag = (description) => ({ type: "boolean", description });
const count = (minimum, maximum, description) => ({
  type: "integer",
  minimum,
  maximum,
  description,
});
const id = text("The goal's ID.");
const workspace = text("One of the folders that rx_status lists. Default: the first.");
const max_steps = { type: "integer", minimum: 1, description: "Up to the server's own limit." };

export function toolsOf(client) {
  const steer =
    (action) =>
    async ({ id, ...body }, signal) =>
      withNextStep(await client.post(`${pathOf(id)}/${action}`, body, signal));

  return [
    tool({
      name: "rx_start_goal",
      description:
        "Hand a task to rx, a coding agent that works in its own folder, in the background. " +
        "It sees nothing of this conversation. Returns at once.",
      required: { goal: text("The whole task, with what it needs to know.") },
      optional: {
        workspace,
        check: text("A shell command. The goal is met only once it exits with 0."),
        max_steps,
        read_only: flag("Change no file."),
        isolate: flag("Work in a private copy, which the user can apply."),
        flow: text("One of the flows that rx_status lists."),
        profile: text("One of the profiles that rx_status lists."),
      },
      async run(order, signal, call) {
        const headers = { "Idempotency-Key": keyOf(call, order) };
        return withNextStep(await client.post("/goals", order, signal, headers));
      },
    }),
    tool({
      name: "rx_show_goal",
      description: "An rx goal's state, result and changed files. Can wait for it to stop.",
      required: { id },
      optional: { wait_s: count(0, LONGEST_WAIT_S, "Seconds to wait. Default: 0.") },
      run: async ({ id, wait_s }, signal) =>
        withNextStep(await client.get(pathOf(id), { wait: wait_s }, signal)),
    }),
    tool({
      name: "rx_list_goals",
      description: "List rx's goals, the latest first.",
      optional: {
        state: { type: "string", enum: STATES },
        contains: text("Text that the goal holds."),
        limit: count(1, 100, "Default: 20."),
      },
      run: (query, signal) => client.get("/goals", { limit: 20, ...query }, signal),
    }),
    tool({
      name: "rx_diff_goal",
      description: "What an rx goal has changed, as a patch in pages.",
      required: { id },
      optional: { offset: { type: "integer", minimum: 0, description: "The last `next_offset`." } },
      run: ({ id, offset }, signal) => client.get(`${pathOf(id)}/diff`, { offset }, signal),
    }),
    tool({
      name: "rx_say_to_goal",
      description: "Steer an rx goal at its next step, or answer its question.",
      required: { id, text: text("The message.") },
      run: steer("say"),
    }),
    tool({
      name: "rx_deny_call",
      description: "Refuse the call for which an rx goal waits. Only the user can approve one.",
      required: { id, call: text("The `call` in the goal's `waiting`.") },
      optional: { reason: text("What it should do instead.") },
      run: steer("deny"),
    }),
    tool({
      name: "rx_stop_goal",
      description: "Stop an rx goal, and cancel its command.",
      required: { id },
      run: steer("stop"),
    }),
    tool({
      name: "rx_resume_goal",
      description: "Go on with an rx goal that has stopped.",
      required: { id },
      optional: { message: text("What to do next. A finished goal needs it."), max_steps },
      run: steer("resume"),
    }),
    tool({
      name: "rx_search_memory",
      description: "Search rx's memory: indexed documents and code, notes and past goals.",
      required: { query: text("A question, or keywords.") },
      optional: { limit: count(1, 20, "Default: 5."), workspace },
      run: (query, signal) => client.get("/memory/search", query, signal),
    }),
    tool({
      name: "rx_status",
      description: "rx's load, its folders with their flows and profiles, and the goals under way.",
      run: (_, signal) => statusOf(client, signal),
    }),
  ];
}

function tool({ name, description, required = {}, optional = {}, run }) {
  return {
    name,
    label: name.replaceAll("_", " "),
    description,
    parameters: {
      type: "object",
      properties: { ...required, ...optional },
      required: Object.keys(required),
      additionalProperties: false,
    },
    async execute(call, parameters, signal) {
      const details = await run(parameters, signal, call);
      return { content: [{ type: "text", text: JSON.stringify(details) }], details };
    },
  };
}

function pathOf(id) {
  if (!GOAL_ID.test(id)) throw new Error("That is no goal's ID. rx_list_goals lists them.");
  return `/goals/${id}`;
}

/** A call that OpenClaw repeats starts no second goal. */
function keyOf(call, order) {
  return createHash("sha256")
    .update(JSON.stringify([THIS_PROCESS, call, order]))
    .digest("hex");
}

function withNextStep(goal) {
  return { ...goal, next: nextStep(goal) };
}

function nextStep({ id, state, waiting, verified, private_copy }) {
  if (state === "running" || state === "queued") return "Wait with rx_show_goal and wait_s.";
  if (waiting?.is_question) return "Answer its question with rx_say_to_goal.";
  if (waiting) {
    return (
      "Show the user the waiting call. They approve it on rx's page, or with " +
      `\`rx approve ${id} --call ${waiting.call}\`. Never do that for them. rx_deny_call refuses it.`
    );
  }
  if (state !== "done") return "Tell the user why it stopped. rx_resume_goal goes on.";
  const proof = verified ? "Its check passed." : "No check has confirmed its result.";
  return private_copy ? `${proof} The user gets its changes with \`rx apply ${id}\`.` : proof;
}
