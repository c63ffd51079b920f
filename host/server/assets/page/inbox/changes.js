// A diff at a glance: how many paths it changes in each way, and which.

import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { inPortions } from "../lib/parts.js";
import { visibleName } from "../lib/visible.js";

/** What destroys most comes first. @type {FileDiff["kind"][]} */
const KINDS = ["deleted", "moved", "changed", "created"];
const TONES = { deleted: "bad", moved: "plain", changed: "plain", created: "good" };

/** @param {FileDiff[]} files */
export const byRisk = (files) => KINDS.flatMap((kind) => files.filter((file) => file.kind === kind));

/** @param {FileDiff[]} files */
export function counts(files) {
  return KINDS.flatMap((kind) => {
    const { length } = files.filter((file) => file.kind === kind);
    return length > 0 ? { kind, label: `${number(length)} ${kind}` } : [];
  });
}

/** @param {FileDiff[]} files */
export const countBadges = (files) =>
  h(
    "p",
    "branch counts",
    counts(files).map(({ kind, label }) => h("span", `badge ${TONES[kind]}`, label)),
  );

/** What happens to which path. @param {FileDiff} file */
export const change = ({ kind, from, path, folder }) => [
  h("span", `badge ${TONES[kind]}`, kind),
  from && [h("code", {}, visibleName(from)), h("span", "muted", "to")],
  h("code", {}, visibleName(path), folder && "/"),
];

/** @param {FileDiff[]} files @param {import("./selection.js").FileSelection} [selection] */
export function fileList(files, selection) {
  const draw = (/** @type {FileDiff} */ file) =>
    h(
      "div",
      "file",
      selection?.box(file),
      change(file),
      selection?.conflicts(file) && h("span", "badge bad", "conflict"),
    );
  const list = h("div", {
    class: "card files",
    role: "group",
    "aria-label": "Paths that change",
    tabindex: 0,
  });
  return inPortions(list, byRisk(files), { most: 1000, noun: "path", draw });
}
