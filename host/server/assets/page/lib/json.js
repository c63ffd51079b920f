// Reads and shows JSON without changing it.

import { h } from "./dom.js";

/** A number too large for JavaScript, such as an account's, as the server wrote it. */
class Digits {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}

/** Past this many values, colour would cost more than it gives. */
const MOST_COLOURED = 5000;

/** Matches a member or an item that may need `Digits`: it has 16 digits, or an exponent. */
const LARGE_NUMBER = /[:,[]\s*-?(?:\d{16}|[\d.]+e)/i;

/** @param {string} text An object or an array. @returns {unknown} */
export function parse(text) {
  // Looking at every value is slow, and a long diff has several for each line.
  if (!LARGE_NUMBER.test(text)) return JSON.parse(text);
  /** @param {string} _ @param {unknown} value @param {{ source?: string }} [context] */
  const exact = (_, value, context) =>
    typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER
      ? new Digits(context?.source ?? `${value} (rounded by this browser)`)
      : value;
  return JSON.parse(text, exact);
}

/** `value` on one line. @param {unknown} value */
export const inline = (value) => Array.from(tokens(value, null), ([, text]) => text).join("");

/** `value`, indented and coloured. @param {unknown} value */
export function block(value) {
  const all = [...tokens(value, "")];
  const content =
    all.length > MOST_COLOURED
      ? all.map(([, text]) => text).join("")
      : all.map(([kind, text]) => (kind ? h("bdi", { class: kind, dir: "ltr" }, text) : text));
  return h("pre", "code json", content);
}

/**
 * @param {unknown} value
 * @param {string | null} indent Null for one line.
 * @returns {Generator<[kind: string, text: string]>}
 */
function* tokens(value, indent) {
  if (value instanceof Digits) return yield ["literal", value.text];
  if (typeof value === "string") return yield ["string", JSON.stringify(value)];
  if (typeof value !== "object" || value === null) return yield ["literal", String(value)];
  const isList = Array.isArray(value);
  const entries = Object.entries(value);
  const inner = indent === null ? null : `${indent}  `;
  yield ["", isList ? "[" : "{"];
  for (const [place, [key, item]] of entries.entries()) {
    if (place > 0) yield ["", inner === null ? ", " : ","];
    if (inner !== null) yield ["", `\n${inner}`];
    if (!isList) {
      yield ["key", JSON.stringify(key)];
      yield ["", ": "];
    }
    yield* tokens(item, inner);
  }
  if (indent !== null && entries.length > 0) yield ["", `\n${indent}`];
  yield ["", isList ? "]" : "}"];
}
