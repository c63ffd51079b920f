// One step of a timeline: a request, the reply, and the calls that it asked for.

import { h } from "../lib/dom.js";
import { cost, duration, number } from "../lib/format.js";
import { folded, note } from "../lib/parts.js";
import { call } from "./call.js";

/**
 * @param {Step & { number: number, made: Parameters<typeof call>[0][] }} step
 * @param {(number: number) => void} inspect
 */
export function step(step, inspect) {
  const { tokens } = step;
  const figures = [
    step.model,
    `${number(tokens.input)} in, ${number(tokens.output)} out`,
    step.cost !== null && `cost ${cost(step.cost)}`,
    duration(step.duration_ms),
  ];
  const prose = (/** @type {string} */ text) => h("p", { class: "prose", dir: "auto" }, text.trim());
  return h(
    "li",
    {},
    h(
      "header",
      {},
      h("h4", {}, `Step ${step.number}`),
      h("span", "muted", figures.filter(Boolean).join(" · ")),
      h("button", { class: "quiet", click: () => inspect(step.number) }, "Exact prompt"),
    ),
    step.left_out.map((what) => note("warn", "info", "Left out: ", what)),
    step.retries.map((fault) => note("warn", "warning", "Tried again after: ", fault)),
    step.thought.trim() && folded("aside", "Thought", () => prose(step.thought)),
    step.text.trim() && prose(step.text),
    step.made.map(call),
    step.sent_back && note("warn", "warning", "Sent back: ", step.sent_back),
  );
}
