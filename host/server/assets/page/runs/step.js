// One step of a timeline: a request, the reply, and the calls that it asked for.

import { h, slot } from "../lib/dom.js";
import { cost, duration, number } from "../lib/format.js";
import { badge, folded, note, prose, words } from "../lib/parts.js";
import { calls } from "./call.js";

/** @param {(number: number) => void} inspect */
export function step(inspect) {
  const head = slot((/** @type {Omit<ToldStep, "made">} */ told) => request(told, inspect));
  const made = calls();
  const tail = slot(
    (/** @type {string | null} */ reason) => reason && note("warn", "warning", "Sent back: ", words(reason)),
  );
  const node = h("li", {}, head.node, made.node, tail.node);
  /** @param {ToldStep} told */
  function show({ made: all, sent_back = null, ...rest }) {
    node.dataset.state = rest.state;
    head.show(rest);
    made.show(all);
    tail.show(sent_back);
  }
  return { node, show };
}

/** @param {Omit<ToldStep, "made">} step @param {(number: number) => void} inspect */
function request(step, inspect) {
  const { size, tokens, thought = "", text = "" } = step;
  const figures = [
    step.model,
    size &&
      tokens &&
      `${size.isEstimate ? "about " : ""}${number(size.total)} tokens in, ${number(tokens.output)} out`,
    typeof step.cost === "number" && `cost ${cost(step.cost)}`,
    step.duration_ms !== undefined && duration(step.duration_ms),
  ];
  const layers = size?.layers.map(({ name, tokens }) => `${name} ${number(tokens)}`);
  // Once a reply has come, the attempts before it are no warning any more.
  const faultTone = step.state === "done" ? "plain" : "warn";
  return [
    h(
      "header",
      {},
      h("h3", {}, `Step ${step.number}`),
      step.state !== "done" && badge(step.state),
      h("span", "muted", figures.filter(Boolean).join(" · ")),
      h("button", { class: "quiet", click: () => inspect(step.number) }, "Exact prompt"),
    ),
    layers && layers.length > 0 && h("p", "muted layers", `By layer, estimated: ${layers.join(", ")}`),
    step.left_out.map((what) => note("warn", "info", "Left out: ", words(what))),
    step.retries.map((fault) => note(faultTone, "warning", "Tried again after: ", words(fault))),
    thought.trim() && folded("aside", "Thought", () => prose(thought.trim())),
    text.trim() && prose(text.trim()),
  ];
}
