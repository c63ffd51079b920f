// Which files of a review are to land.

import { h } from "../lib/dom.js";
import { visibleName } from "../lib/visible.js";

/** @typedef {ReturnType<typeof selection>} FileSelection */

/**
 * All are chosen at first, also those that are not drawn yet.
 * @param {Approval} approval
 */
export function selection({ files = [], conflicts = [] }) {
  // A folder goes with the files in it, so only an empty one is chosen by itself.
  const ends = files.flatMap(({ path, from }) => [path, from ?? path]);
  const holders = new Set(ends.map((path) => path.slice(0, Math.max(0, path.lastIndexOf("/")))));
  const isChoice = (/** @type {FileDiff} */ file) => !(file.folder && holders.has(file.path));
  const all = new Set(files.filter(isChoice).map((file) => file.path));
  const chosen = new Set(all);
  /** @type {HTMLInputElement[]} */
  const boxes = [];
  let changed = () => {};
  let frozen = false;

  /** @param {string} path @param {boolean} taken */
  function choose(path, taken) {
    if (taken) chosen.add(path);
    else chosen.delete(path);
    // A file that is replaced by a move has two entries.
    for (const box of boxes) box.checked = chosen.has(box.value);
    changed();
  }

  return {
    /** The checkbox of a file. @param {FileDiff} file */
    box(file) {
      if (!isChoice(file)) return false;
      const box = h("input", { type: "checkbox", "aria-label": `Take ${visibleName(file.path)}` });
      Object.assign(box, { value: file.path, checked: chosen.has(file.path), disabled: frozen });
      box.addEventListener("change", () => choose(file.path, box.checked));
      boxes.push(box);
      return box;
    },
    conflicts: (/** @type {FileDiff} */ { path, from }) =>
      conflicts.includes(path) || conflicts.includes(from ?? path),
    /** The chosen paths, unless that is all of them. */
    only: () => (chosen.size < all.size ? [...chosen] : undefined),
    total: all.size,
    /** What `total` counts. */
    noun: files.some((file) => file.folder && isChoice(file)) ? "path" : "file",
    /** @param {() => void} listener */
    onChange(listener) {
      changed = listener;
    },
    freeze() {
      frozen = true;
      for (const box of boxes) box.disabled = true;
    },
  };
}
