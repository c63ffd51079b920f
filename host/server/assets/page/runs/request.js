// The exact request of one step, in a dialog.

import { explain, get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { block } from "../lib/json.js";
import { folded, remark } from "../lib/parts.js";

/** Where the three APIs keep the system prompt and the conversation. */
const CONVERSATION = ["system", "instructions", "messages", "input"];
/** The fields of a message or a block that hold its text, or further blocks. */
const CONTENT = ["content", "text", "output", "thinking"];

/** @param {HTMLElement} parent @param {string} run @param {number} step */
export async function showRequest(parent, run, step) {
  const title = `The request of step ${step}`;
  const body = h("div", { class: "stack", tabindex: 0 }, h("p", "muted", "Loading…"));
  const raw = h("input", { type: "checkbox" });
  const close = h(
    "button",
    { class: "quiet", "aria-label": "Close", click: () => dialog.close() },
    icon("no"),
  );
  const header = h("header", {}, h("h2", {}, title), h("label", "check", raw, "As JSON"), close);
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { "aria-label": title, close: () => dialog.remove() }, header, body);
  parent.append(dialog);
  dialog.showModal();
  try {
    /** @type {{ request: Record<string, unknown> }} */
    const { request } = await get(path`runs/${run}/steps/${step}`);
    const draw = () => fill(body, raw.checked ? block(request) : readable(request));
    raw.addEventListener("change", draw);
    draw();
  } catch (error) {
    fill(body, remark("bad", explain(error)));
  }
}

/** Every field of the request, with the conversation as text. @param {Record<string, unknown>} request */
function readable(request) {
  const turns = CONVERSATION.flatMap((key) => [request[key] ?? []].flat().map((item) => turn(key, item)));
  const rest = Object.fromEntries(Object.entries(request).filter(([key]) => !CONVERSATION.includes(key)));
  return [...turns, folded("aside", "Tools and settings", () => block(rest))];
}

/** @param {string} key @param {unknown} item */
function turn(key, item) {
  /** @type {Record<string, unknown>} */
  const { role, ...fields } = typeof item === "object" ? { ...item } : { content: item };
  const label = role ?? (key === "input" ? fields.type : key);
  return h("div", "panel", h("header", {}, h("span", "badge plain", String(label))), blocks(fields));
}

/** The text in `value` as text, and all else as JSON. @param {unknown} value @returns {Node[]} */
function blocks(value) {
  if (typeof value === "string") return value ? [h("pre", "code", value)] : [];
  if (Array.isArray(value)) return value.flatMap(blocks);
  if (typeof value !== "object" || value === null) return value === null ? [] : [block(value)];
  const fields = Object.entries(value);
  const rest = fields.filter(
    ([name, text]) => !CONTENT.includes(name) && !(name === "type" && /text$/.test(text)),
  );
  const content = fields.flatMap(([name, inner]) => (CONTENT.includes(name) ? blocks(inner) : []));
  return rest.length > 0 ? [...content, block(Object.fromEntries(rest))] : content;
}
