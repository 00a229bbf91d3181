// Requests to `rx serve`. A fault becomes an Error that names the cause and the next step.

export const TOKEN = "RX_SERVE_TOKEN";
// The first search may load an embedding model, and a start may load the goal's.
const PATIENCE_S = 120;

export class Client {
  constructor(url) {
    this.url = url.replace(/(\/v1)?\/*$/, "");
  }

  get(path, query = {}, signal) {
    const pairs = Object.entries(query).flatMap(([name, values]) =>
      [values ?? []].flat().map((value) => [name, value]),
    );
    const target = `${path}?${new URLSearchParams(pairs)}`;
    return this.#request(target, { signal }, PATIENCE_S + (query.wait ?? 0));
  }

  post(path, body, signal, headers = {}) {
    headers = { "Content-Type": "application/json", ...headers };
    const request = { method: "POST", body: JSON.stringify(body), headers, signal };
    return this.#request(path, request, PATIENCE_S);
  }

  async #request(path, { headers, signal, ...request }, seconds) {
    const token = process.env[TOKEN]?.trim();
    if (!token) throw new Error(`Set ${TOKEN} for OpenClaw, to the token of \`rx serve\`.`);
    const deadline = AbortSignal.timeout(seconds * 1000);
    let response, text;
    try {
      response = await fetch(`${this.url}/v1${path}`, {
        ...request,
        headers: { ...headers, Authorization: `Bearer ${token}` },
        signal: signal ? AbortSignal.any([signal, deadline]) : deadline,
        redirect: "error",
      });
      text = await response.text();
    } catch (error) {
      signal?.throwIfAborted();
      // Not the error's own message, which can quote the token.
      const cause = deadline.aborted ? `${seconds} s passed` : (error.cause?.code ?? error.name);
      throw new Error(
        `No answer from rx at ${this.url} (${cause}). Start \`rx serve\`, or set the plugin's url.`,
      );
    }
    if (response.status === 401) {
      throw new Error(`rx at ${this.url} refused ${TOKEN}. Give OpenClaw the server's token.`);
    }
    const answer = parsed(text);
    if (response.ok && answer) return answer;
    throw new Error(
      answer?.error?.message ?? `${this.url} did not answer as rx does (HTTP ${response.status}).`,
    );
  }
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
