// A staged diff, in colour.
//
// The server starts each line of a hunk with a sign and keeps each heading on one line, so a file's
// content cannot pose as a heading.

import { h } from "../lib/dom.js";
import { inPortions } from "../lib/parts.js";

/** @typedef {{ sign: string, text: string, before?: number, after?: number }} Line */
/** @typedef {{ heading: string, lines: Line[] }} Changed */

/** @type {Record<string, string>} */
const KINDS = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk", " ": "" };

/** @param {string} text */
export const diff = (text) =>
  inPortions(h("div", "stack"), parse(text), { most: 50, noun: "paths", draw: file });

/** @param {string} diff */
function parse(diff) {
  /** @type {Changed[]} */
  const files = [];
  let [before, after] = [0, 0];
  for (const line of diff.split("\n").filter(Boolean)) {
    const [sign, text] = [line.charAt(0), line.slice(1)];
    const lines = files.at(-1)?.lines;
    if (!(sign in KINDS) || !lines) files.push({ heading: line, lines: [] });
    else if (sign === "+") lines.push({ sign, text, after: after++ });
    else if (sign === "-") lines.push({ sign, text, before: before++ });
    else if (sign === " ") lines.push({ sign, text, before: before++, after: after++ });
    else {
      const starts = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
      if (starts) [before, after] = [Number(starts[1]), Number(starts[2])];
      lines.push({ sign, text: line });
    }
  }
  return files;
}

/** @param {Changed} changed */
function file({ heading, lines }) {
  const [verb = "", ...rest] = heading.split(" ");
  const total = (/** @type {string} */ sign) => lines.filter((line) => line.sign === sign).length;
  return h(
    "div",
    "panel",
    h(
      "header",
      {},
      h("span", `badge ${verb === "deleted" ? "bad" : verb === "created" ? "good" : "plain"}`, verb),
      h("code", {}, rest.join(" ")),
      h("span", "plus", `+${total("+")}`),
      h("span", "minus", `−${total("-")}`),
    ),
    inPortions(h("div", "diff"), lines, { most: 1000, noun: "lines", draw: row }),
  );
}

/** @param {Line} line */
function row({ sign, text, before, after }) {
  const kind = KINDS[sign];
  const place = (/** @type {number | undefined} */ line) =>
    h("span", { class: "place", "aria-hidden": "true" }, line);
  return h(
    "div",
    kind,
    place(before),
    place(after),
    h("span", "sign", kind !== "hunk" && sign),
    h("span", {}, text),
  );
}
