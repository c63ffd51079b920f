// Which files of a review are to land.

import { h } from "../lib/dom.js";

/** @typedef {ReturnType<typeof selection>} FileSelection */

/**
 * @param {Approval} approval
 * @param {Set<string>} leftOut The paths that are not to, which it keeps up to date.
 * @param {() => void} changed
 */
export function selection({ files = [], conflicts = [] }, leftOut, changed) {
  // A folder goes with the files in it, so only an empty one is chosen by itself.
  const ends = files.flatMap(({ path, from }) => [path, from ?? path]);
  const holders = new Set(ends.map((path) => path.slice(0, Math.max(0, path.lastIndexOf("/")))));
  const isChoice = (/** @type {FileDiff} */ file) => !(file.folder && holders.has(file.path));
  const all = new Set(files.filter(isChoice).map((file) => file.path));
  /** @type {HTMLInputElement[]} */
  const boxes = [];
  let canChoose = false;
  let isTaken = (/** @type {string} */ path) => !leftOut.has(path);

  const draw = (/** @type {HTMLInputElement} */ box) =>
    Object.assign(box, { checked: isTaken(box.value), disabled: !canChoose });

  return {
    /** The checkbox of a file. One that is replaced by a move has two. @param {FileDiff} file */
    box(file) {
      if (!isChoice(file)) return false;
      const change = () => {
        if (!leftOut.delete(file.path)) leftOut.add(file.path);
        changed();
      };
      const box = h("input", {
        type: "checkbox",
        "aria-label": `Take ${file.path}`,
        value: file.path,
        change,
      });
      boxes.push(draw(box));
      return box;
    },
    conflicts: (/** @type {FileDiff} */ { path, from }) =>
      conflicts.includes(path) || conflicts.includes(from ?? path),
    /** The chosen paths, unless that is all of them. */
    only: () => (leftOut.size > 0 ? [...all].filter((path) => !leftOut.has(path)) : undefined),
    total: all.size,
    /** What `total` counts. */
    noun: files.some((file) => file.folder && isChoice(file)) ? "path" : "file",
    /** Once it is settled, the boxes show what was approved. @param {Item} item @param {boolean} mayAnswer */
    show({ status, decided, attempt }, mayAnswer) {
      canChoose = mayAnswer && status === "waiting" && attempt?.result !== "sending";
      const covers = (/** @type {string} */ path) =>
        decided?.only?.some((taken) => `${path}/`.startsWith(`${taken.replace(/\/$/, "")}/`)) ?? true;
      if (status !== "waiting") isTaken = (path) => status === "approved" && covers(path);
      boxes.forEach(draw);
    },
  };
}
