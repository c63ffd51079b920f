// Requests to /v1.

import { parse } from "./json.js";
import * as token from "./token.js";

const TIMEOUT_MS = 30_000;
/** The end of an error that points to another route. */
const CURE_FOR_PROGRAMS = /; GET \/v1\/.*/;

/** Fires `refused` when the server no longer knows the token. */
export const session = new EventTarget();

export class ApiError extends Error {
  /** @param {number} status 0 if there was no reply. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
    /** Whether the same request may succeed later. */
    this.passing = status === 0 || status === 429 || status >= 500;
  }
}

/** @param {unknown} error @param {number} status */
export const hasStatus = (error, status) => error instanceof ApiError && error.status === status;

/** @param {unknown} error */
export const explain = (error) => (error instanceof Error ? error.message : String(error));

/**
 * A path with its values escaped: path`runs/${id}`.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/**
 * The reply, if it is a success. The address is relative, so a proxy may add a prefix.
 * @param {string} route
 * @param {RequestInit} init
 */
export async function send(route, init) {
  const headers = { Authorization: `Bearer ${token.current()}`, ...init.headers };
  const reply = await fetch(`v1/${route}`, { ...init, headers }).catch(() => {
    throw new ApiError(0, "Paddock does not answer. Check the connection, and that `paddock serve` runs.");
  });
  if (reply.ok) return reply;
  if (reply.status === 401) session.dispatchEvent(new Event("refused"));
  const body = await reply.json().catch(() => null);
  const message = body?.error?.message?.replace(CURE_FOR_PROGRAMS, "");
  throw new ApiError(reply.status, message ?? `The server answered ${reply.status}.`);
}

/**
 * @template Reply
 * @param {string} route
 * @param {RequestInit} [init]
 * @returns {Promise<Reply>}
 */
export async function get(route, init) {
  const reply = await send(route, { ...init, signal: AbortSignal.timeout(TIMEOUT_MS) });
  return /** @type {Reply} */ (parse((await reply.text()) || "{}"));
}

/**
 * @template Reply
 * @param {string} route
 * @param {object} body
 * @param {Record<string, string>} [headers]
 * @returns {Promise<Reply>}
 */
export function post(route, body = {}, headers = {}) {
  const json = { "Content-Type": "application/json", ...headers };
  return get(route, { method: "POST", headers: json, body: JSON.stringify(body) });
}

/**
 * Every item of a paged list.
 * @template Item
 * @param {string} route
 * @param {Record<string, string>} [parameters]
 * @returns {Promise<Item[]>}
 */
export async function all(route, parameters = {}) {
  const query = new URLSearchParams({ ...parameters, limit: "200" });
  const items = [];
  while (true) {
    /** @type {Page<Item>} */
    const page = await get(`${route}?${query}`);
    items.push(...page.items);
    if (!page.next_cursor) return items;
    query.set("cursor", page.next_cursor);
  }
}
