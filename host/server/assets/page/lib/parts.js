// Small pieces that several screens use.

import { path } from "./api.js";
import { fill, h } from "./dom.js";
import { capital, counted, fromNow, number } from "./format.js";
import { icon } from "./icons.js";

/** @import { Content } from "./dom.js" */
/** @import { IconName } from "./icons.js" */
/** @typedef {"good" | "warn" | "bad" | "busy" | "plain"} Tone */

const MOST_LINES = 12;
const MOST_CHARACTERS = 1500;

/** @type {[Tone, string[]][]} */
const TONES = [
  ["good", ["finished", "ok", "done", "approved", "approved in part", "pinned", "granted", "active"]],
  [
    "warn",
    [
      "waiting",
      "interrupted",
      "run is stuck",
      "limit",
      "unknown",
      "changed",
      "unpinned",
      "blocked",
      "not granted",
      "canary",
    ],
  ],
  [
    "bad",
    [
      "failed",
      "run failed",
      "call failed",
      "not in use",
      "too late",
      "error",
      "denied",
      "discarded",
      "broken",
      "missing",
    ],
  ],
  ["busy", ["running", "queued", "begun", "under way", "sent back"]],
];

/** A status, in its colour. @param {string} word */
export function badge(word) {
  const tone = TONES.find(([, words]) => words.includes(word))?.[0] ?? "plain";
  return h("span", `badge ${tone}`, word);
}

/** @param {Tone} tone @param {IconName} symbol @param {Content[]} content */
export const note = (tone, symbol, ...content) =>
  h("div", `note ${tone}`, icon(symbol), h("div", {}, ...content));

/** The server's own words, in which backticks mark code. @param {string} text */
export const words = (text) =>
  h(
    "bdi",
    "words",
    text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 === 1 ? h("code", {}, part) : part)),
  );

/** The same as a note of its own. @param {Tone} tone @param {string} text */
export const remark = (tone, text) => note(tone, tone === "plain" ? "info" : "warning", words(capital(text)));

/** A user's or a model's text. A long one shows its start until it is unfolded. @param {string} text */
export function prose(text) {
  const start = text.split("\n", MOST_LINES).join("\n").slice(0, MOST_CHARACTERS);
  const body = h("div", { class: "prose", dir: "auto" }, text);
  if (start.length >= text.trimEnd().length) return body;
  const lines = text.trimEnd().split("\n").length;
  const size = lines > MOST_LINES ? counted(lines, "line") : counted(text.length, "character");
  const toggle = h("button", { type: "button", class: "quiet unfold" });
  toggle.addEventListener("click", () => draw(toggle.ariaExpanded === "false"));
  const draw = (/** @type {boolean} */ whole) => {
    toggle.ariaExpanded = String(whole);
    fill(body, whole ? text : `${start.toWellFormed()}…`);
    fill(toggle, whole ? "Show less" : `Show all ${size}`);
  };
  draw(false);
  return h("div", {}, body, toggle);
}

/** @param {IconName} symbol @param {string} title @param {Content[]} advice */
export const empty = (symbol, title, ...advice) =>
  h("div", "empty", icon(symbol), h("h2", {}, title), h("p", {}, ...advice));

/** @param {string} title @param {Content[]} beside */
export const heading = (title, ...beside) =>
  h("header", "heading", h("h1", { tabindex: -1 }, title), ...beside);

/** @param {Content} title @param {Content[]} content */
export const section = (title, ...content) => h("section", "section", h("h2", {}, title), ...content);

/** @param {Content} title @param {Content[]} content */
export const subsection = (title, ...content) => h("section", "section", h("h3", {}, title), ...content);

/** @param {string} id @param {Content} [label] */
export const runLink = (id, label = h("code", {}, id)) => h("a", { href: path`#/runs/${id}` }, label);

/** Labelled values. Those without one are left out. @param {string} kind @param {[string, Content][]} pairs */
export function facts(kind, pairs) {
  const known = pairs.filter(([, value]) => value);
  return h(
    "dl",
    kind,
    known.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))),
  );
}

/** A time that {@link tick} keeps up to date. @param {string} time */
export const when = (time) =>
  h("time", { datetime: time, title: new Date(time).toLocaleString() }, fromNow(time));

export function tick() {
  for (const node of document.querySelectorAll("time")) fill(node, fromNow(node.dateTime));
}

/**
 * A summary whose content is drawn when it is first unfolded.
 * @param {string} kind
 * @param {Content} summary
 * @param {() => Content} draw
 */
export function folded(kind, summary, draw) {
  const body = h("div", "unfolded");
  const toggle = () => body.hasChildNodes() || fill(body, draw());
  return h("details", { class: kind, toggle }, h("summary", {}, summary), body);
}

/**
 * Adds the first `most` items to `parent`, and a button that says how many more there are.
 * @template Item
 * @param {HTMLElement} parent
 * @param {Item[]} items
 * @param {{ most: number, noun: string, draw(item: Item): Node }} how
 */
export function inPortions(parent, items, how) {
  const rest = items.slice(how.most);
  parent.append(...items.slice(0, how.most).map(how.draw));
  if (rest.length > 0) {
    const click = () => {
      more.remove();
      inPortions(parent, rest, how);
    };
    const label = `${number(rest.length)} more ${how.noun}${rest.length === 1 ? "" : "s"} not shown. Show more`;
    const more = h("button", { type: "button", class: "more", click }, label);
    parent.append(more);
  }
  return parent;
}
