// A staged diff, in colour.

import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { inPortions } from "../lib/parts.js";
import { byRisk, change } from "./changes.js";

/** @typedef {DiffLine | { kind: "remark", text: string, old?: never, new?: never }} Row */

const SIGNS = { added: "+", removed: "-", unchanged: " ", remark: "" };

/** @param {FileDiff[]} files */
export const diff = (files) =>
  inPortions(h("div", "stack"), byRisk(files), { most: 50, noun: "diff", draw: panel });

/** @param {FileDiff} file */
function panel(file) {
  const { binary, format_changes = [], hunks } = file;
  const rows = hunks.flatMap(rowsOf);
  const total = (/** @type {Row["kind"]} */ kind) => rows.filter((row) => row.kind === kind).length;
  return h(
    "div",
    "panel",
    h(
      "header",
      {},
      change(file),
      h("span", "plus", `+${total("added")}`),
      h("span", "minus", `−${total("removed")}`),
    ),
    binary && h("p", "caption", `Binary content, ${sizes(binary)} bytes.`),
    format_changes.map((what) => h("p", "caption", `Also changed: ${what}.`)),
    inPortions(h("div", "diff"), rows, { most: 1000, noun: "line", draw: row }),
  );
}

/** @param {NonNullable<FileDiff["binary"]>} binary */
function sizes(binary) {
  const known = [binary.old, binary.new].filter((size) => size !== null);
  return known.map(number).join(" → ");
}

/** @param {Hunk} hunk @returns {Row[]} */
function rowsOf({ header, lines }) {
  const ended = lines.flatMap((line) =>
    line.no_newline ? [line, remark("\\ No newline at end of file")] : [line],
  );
  return [remark(header), ...ended];
}

/** @param {string} text @returns {Row} */
const remark = (text) => ({ kind: "remark", text });

/** @param {Row} row */
function row({ kind, text, old: before, new: after }) {
  const place = (/** @type {number | undefined} */ line) =>
    h("span", { class: "place", "aria-hidden": "true" }, line);
  return h("div", kind, place(before), place(after), h("span", "sign", SIGNS[kind]), h("span", {}, text));
}
