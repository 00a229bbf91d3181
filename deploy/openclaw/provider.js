// rx as a model provider. OpenClaw's `rx/agent` is rx's `rx/agent`, and runs a goal. Its
// `rx/ollama:qwen3` is rx's `ollama:qwen3`, which passes through.

import { TOKEN } from "./client.js";
import { conversationOf } from "./words.js";

const GOALS = "rx/";
const API = "openai-completions";
// A goal compacts its own context, so OpenClaw need not.
const GOAL_WINDOW = 1_000_000;
const MAX_TOKENS = 8192;

export function providerOf(client, contextWindow) {
  const baseUrl = `${client.url}/v1`;

  /** From OpenClaw's name for each model to rx's. A goal's name beats a model's. */
  async function served(signal) {
    const ids = (await client.get("/models", {}, signal)).data.map((model) => model.id);
    const goals = ids.filter((id) => id.startsWith(GOALS));
    return new Map([
      ...ids.filter((id) => !goals.includes(id)).map((id) => [id, id]),
      ...goals.map((id) => [id.slice(GOALS.length), id]),
    ]);
  }

  function described(id, name) {
    const window = name.startsWith(GOALS) ? GOAL_WINDOW : contextWindow;
    return {
      id,
      name,
      reasoning: false,
      input: ["text"],
      // `rx stats` has the prices.
      cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
      contextWindow: window,
      maxTokens: Math.min(MAX_TOKENS, Math.floor(window / 4)),
      compat: { supportsUsageInStreaming: true },
    };
  }

  return {
    id: "rx",
    label: "rx",
    envVars: [TOKEN],
    auth: [],

    catalog: {
      order: "simple",
      async run({ resolveProviderApiKey, signal }) {
        const { apiKey } = resolveProviderApiKey("rx");
        if (!apiKey) return null;
        const models = [...(await served(signal))].map(([id, name]) => described(id, name));
        return { provider: { baseUrl, apiKey, api: API, models } };
      },
    },

    async prepareDynamicModel({ modelId }) {
      const name = (await served()).get(modelId);
      return name && { ...described(modelId, name), provider: "rx", api: API, baseUrl };
    },

    // OpenClaw would send the name without its provider.
    wrapStreamFn:
      ({ streamFn }) =>
      (model, context, options) =>
        streamFn(model, context, {
          ...options,
          async onPayload(payload) {
            payload.model = (await served(options?.signal)).get(model.id) ?? model.id;
            if (payload.model.startsWith(GOALS)) payload.messages = conversationOf(payload.messages);
            return options?.onPayload?.(payload, model);
          },
        }),
  };
}
