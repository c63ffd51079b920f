// The calls of tools: what each was given, what it touched, which calls it made, and what came of it.

import { h, keyed, slot } from "../lib/dom.js";
import { counted, duration } from "../lib/format.js";
import { block, inline } from "../lib/json.js";
import { badge, facts, inPortions, words } from "../lib/parts.js";

/** More nested calls than this start folded. */
const MOST_UNFOLDED = 10;

/** @returns {{ node: HTMLElement, show(calls: ToldCall[]): void }} */
export function calls() {
  const node = h("div", "stack calls");
  return { node, show: keyed(node, (/** @type {ToldCall} */ told) => told.id, call) };
}

/** Its folds stay as the person left them, and what they hold is drawn only while they are open. @param {ToldCall} first */
function call(first) {
  let told = first;
  const [line, detail, touched] = [slot(summary), slot(exchange), slot(accesses)];
  const fold = h("details", { toggle: draw }, h("summary", {}, line.node), h("div", "unfolded", detail.node));
  const [count, nested] = [
    slot((/** @type {number} */ all) => `${counted(all, "call")} that it made`),
    calls(),
  ];
  const inner = h(
    "details",
    { class: "aside nested", open: first.nested.length <= MOST_UNFOLDED, toggle: draw },
    h("summary", {}, count.node),
    h("div", "unfolded", nested.node),
  );

  function draw() {
    const { nested: made, params, observation, caller, touched: paths, asks } = told;
    line.show({ ...told, nested: [], observation: null });
    touched.show({ touched: paths, asks });
    count.show(made.length);
    inner.hidden = made.length === 0;
    if (fold.open) detail.show({ params, observation, caller });
    if (inner.open) nested.show(made);
  }

  /** @param {ToldCall} news */
  function show(news) {
    told = news;
    draw();
  }
  return { node: h("div", "card call", fold, touched.node, inner), show };
}

/** @param {ToldCall} call */
function summary(call) {
  const remarks = [
    call.caller === null && call.purpose,
    call.cached && "cached",
    call.undone && "undone",
    call.retries > 0 && `tried ${call.retries + 1} times`,
    call.duration_ms !== null && duration(call.duration_ms),
  ];
  return [
    h("code", "name", call.name.slice(0, 64)),
    call.server && badge(`MCP server ${call.server}`),
    h("code", "clip muted", inline(call.params).slice(0, 200)),
    h("span", "muted wide", words(remarks.filter(Boolean).join(" · "))),
    badge(call.status),
  ];
}

/** @param {Pick<Call, "params" | "observation" | "caller">} call */
function exchange({ params, observation, caller }) {
  const part = (/** @type {string} */ title, /** @type {HTMLElement} */ content) =>
    h("figure", "section", h("figcaption", {}, title), Object.assign(content, { tabIndex: 0 }));
  return [
    part("Arguments", block(params)),
    observation !== null &&
      part(`What the ${caller === null ? "model" : "caller"} was told`, h("pre", "code", observation)),
  ];
}

/** @param {Pick<ToldCall, "touched" | "asks">} call */
function accesses({ touched, asks }) {
  const exact = (/** @type {string} */ item) => h("p", {}, h("code", {}, item));
  const refusal = (/** @type {string} */ item) => h("p", "refused", words(item.replace(/^refused: /, "")));
  const items = (/** @type {string[]} */ all, draw = exact) =>
    all.length > 0 && inPortions(h("div"), all, { most: 20, noun: "line", draw });
  return facts("touched", [
    ["Listed", items(touched.listed)],
    ["Read", items(touched.read)],
    ["Programs", items(touched.ran)],
    ["Sent", items(touched.sent)],
    ["Wrote", items(touched.wrote)],
    ["Proposed", items(touched.proposed)],
    ["Refused", items(touched.refused, refusal)],
    [
      "Asked",
      asks.length > 0 && asks.map((ask) => h("p", {}, words(ask.reason), " — ", h("b", {}, answer(ask)))),
    ],
  ]);
}

/** @param {Ask} ask */
function answer({ answer, open }) {
  if (!answer) return open ? "waiting" : "not answered";
  const { choice, by } = answer;
  if (typeof choice === "string")
    return `approved${{ once: "", run: " for this run", always: " always" }[choice]} by ${by}`;
  return "only" in choice
    ? `approved in part by ${by}`
    : `denied by ${by}${choice.no ? `: ${choice.no}` : ""}`;
}
