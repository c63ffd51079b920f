// Builds elements. Every string becomes a text node, so nothing is ever read as markup.

import { visible } from "./visible.js";

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | (Leaf | Leaf[])[]} Content */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Attributes */

/**
 * An HTML element. An attribute that is a function listens to the event of that name.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} [attributes] A string is the class.
 * @param {Content[]} content
 */
export function h(tag, attributes = {}, ...content) {
  return fill(describe(document.createElement(tag), attributes), ...content);
}

/**
 * The same, for SVG.
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes | string} attributes
 * @param {Content[]} content
 */
export function svg(tag, attributes, ...content) {
  return fill(describe(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), ...content);
}

/**
 * Replaces what `parent` holds.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Content[]} content
 */
export function fill(parent, ...content) {
  parent.replaceChildren();
  for (const leaf of content.flat(2)) {
    if (leaf instanceof Node) parent.append(leaf);
    else if (leaf || leaf === 0) parent.append(...visible(String(leaf)));
  }
  return parent;
}

/**
 * @template {Element} Described
 * @param {Described} element
 * @param {Attributes | string} attributes
 */
function describe(element, attributes) {
  const all = typeof attributes === "string" ? { class: attributes } : attributes;
  for (const [name, value] of Object.entries(all)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if ((value ?? false) !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  return element;
}

/**
 * A function that makes `parent` show a list. Each item has one part for as long as its key is
 * there, and that part is shown each new state of it.
 * @template Item
 * @param {Element} parent
 * @param {(item: Item) => unknown} keyOf
 * @param {(item: Item) => { node: Element, show?(item: Item): void }} create
 * @returns {(items: Item[]) => void}
 */
export function keyed(parent, keyOf, create) {
  /** @type {Map<unknown, ReturnType<typeof create>>} */
  let parts = new Map();
  return (items) => {
    const next = new Map();
    for (const item of items) {
      const key = keyOf(item);
      const part = parts.get(key) ?? create(item);
      part.show?.(item);
      next.set(key, part);
    }
    for (const [key, { node }] of parts) if (!next.has(key)) node.remove();
    let place = parent.firstElementChild;
    for (const { node } of next.values()) {
      if (node === place) place = node.nextElementSibling;
      else parent.insertBefore(node, place);
    }
    parts = next;
  };
}

/**
 * The same for items that are drawn anew when they change. The element of an unchanged one is left
 * alone, and so keeps its focus, its selection and whatever was unfolded in it.
 * @template Item
 * @param {Element} parent
 * @param {(item: Item) => Element} draw
 * @returns {(items: Item[]) => void}
 */
export const listing = (parent, draw) =>
  keyed(
    parent,
    (/** @type {Item} */ item) => JSON.stringify(item),
    (item) => ({ node: draw(item) }),
  );

/**
 * An element that is drawn again only when its value changes.
 * @template Value
 * @param {(value: Value) => Content} draw
 * @returns {{ node: HTMLElement, show(value: Value): void }}
 */
export function slot(draw) {
  const node = h("div", "slot");
  const show = listing(node, (/** @type {Value} */ value) => h("div", "slot", draw(value)));
  return { node, show: (value) => show([value]) };
}

/** Sets a text only if it differs, since a screen reader repeats a region that is filled again.
 * @param {HTMLElement} region @param {string} text */
export function say(region, text) {
  if (region.textContent !== text) fill(region, text);
}
