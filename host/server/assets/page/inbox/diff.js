// A staged diff, in colour.

import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { inPortions } from "../lib/parts.js";
import { visibleName } from "../lib/visible.js";

/** @typedef {DiffLine | { kind: "remark", text: string, old?: never, new?: never }} Row */

const TONES = { created: "good", changed: "plain", moved: "plain", deleted: "bad" };
const SIGNS = { added: "+", removed: "-", unchanged: " ", remark: "" };

/** @typedef {import("./selection.js").FileSelection} FileSelection */

/** @param {FileDiff[]} files @param {FileSelection} [selection] */
export const diff = (files, selection) =>
  inPortions(h("div", "stack"), files, { most: 50, noun: "paths", draw: (it) => file(it, selection) });

/** @param {FileDiff} change @param {FileSelection} [selection] */
function file(change, selection) {
  const { path, kind, from, folder, binary, format_changes = [], hunks } = change;
  const rows = hunks.flatMap(rowsOf);
  const total = (/** @type {Row["kind"]} */ kind) => rows.filter((row) => row.kind === kind).length;
  return h(
    "div",
    "panel",
    h(
      "header",
      {},
      selection?.box(change),
      h("span", `badge ${TONES[kind]}`, kind),
      selection?.conflicts(change) && h("span", "badge bad", "conflict"),
      from && [h("code", {}, visibleName(from)), h("span", "muted", "to")],
      h("code", {}, visibleName(path), folder && "/"),
      h("span", "plus", `+${total("added")}`),
      h("span", "minus", `−${total("removed")}`),
    ),
    binary && h("p", "caption", `Binary content, ${sizes(binary)} bytes.`),
    format_changes.map((change) => h("p", "caption", `Also changed: ${change}.`)),
    inPortions(h("div", "diff"), rows, { most: 1000, noun: "lines", draw: row }),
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
