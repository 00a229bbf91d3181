// Requests to the server that served the page.

import { showConnection } from "./notices.js";
import { currentToken, keepToken, replaceToken } from "./token.js";

/** The server's answer to a request that it did not carry out. Without `status`, none came. */
export class Fault extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  get mayPass() {
    return !this.status || [502, 503, 504].includes(this.status);
  }
}

export const goalPath = (id, rest = "") => `goals/${encodeURIComponent(id)}${rest && `/${rest}`}`;

export async function get(path, query = {}, signal = undefined) {
  return bodyOf(await request(path, { query, signal }));
}

export async function post(path, body = {}, headers = {}) {
  const sent = { "Content-Type": "application/json", ...headers };
  return bodyOf(await request(path, { method: "POST", body: JSON.stringify(body), headers: sent }));
}

/** A query's value may be a list, and is left out if it is null or empty. */
export async function request(path, { query = {}, headers, ...options }) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  const search = new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== ""));
  for (;;) {
    const token = currentToken();
    const sent = { ...headers, Authorization: `Bearer ${token}` };
    // Relative, so that the page also works under a proxy's path.
    const response = token && (await reach(`v1/${path}?${search}`, { ...options, headers: sent, cache: "no-store" }));
    if (response?.ok) {
      keepToken(token);
      return response;
    }
    if (response && response.status !== 401) throw await faultOf(response);
    await replaceToken(token);
  }
}

async function reach(address, options) {
  try {
    const response = await fetch(address, options);
    showConnection(true);
    return response;
  } catch (error) {
    if (options.signal?.aborted) throw error;
    showConnection(false);
    throw new Fault("The server can't be reached. Is `rx serve` running?");
  }
}

async function bodyOf(response) {
  try {
    return await response.json();
  } catch {
    throw new Fault("The server's answer broke off.");
  }
}

async function faultOf(response) {
  const body = await response.json().catch(() => null);
  return new Fault(body?.error?.message ?? `The server answered with HTTP ${response.status}.`, response.status);
}
