// The tokens of each request, by layer, against the budget.

import { h } from "../lib/dom.js";
import { compact, number, percent } from "../lib/format.js";
import { section } from "../lib/parts.js";

const LAYERS = ["system", "tools", "examples", "task", "summary", "history", "passages"];

/** A longer run shows the largest request of each stretch of steps. */
const MOST_BARS = 60;

/** @param {Bar[]} all @param {(number: number) => void} inspect */
export function chart(all, inspect) {
  const stretch = Math.ceil(all.length / MOST_BARS);
  const bars = all.flatMap((_, index) =>
    index % stretch === 0 ? largest(all.slice(index, index + stretch)) : [],
  );
  const peak = largest(bars);
  const budget = Math.max(...bars.map((bar) => bar.budget), 1);
  // Against a budget many times their size, the layers could not be told apart.
  const roomy = peak.total * 8 < budget;
  const top = roomy ? peak.total * 1.5 : Math.max(budget, peak.total);

  const used = LAYERS.filter((layer) => bars.some((bar) => bar.layers.some(({ name }) => name === layer)));
  const remarks = [
    `The largest request took ${peak.isEstimate ? "about " : ""}${number(peak.total)} tokens, ${percent(peak.total, peak.budget)} of its budget.`,
    stretch > 1 && `Each bar is the largest of ${stretch} steps.`,
    "The layers are estimates. The timeline has each step's figures.",
  ];
  const label = `Budget ${compact(budget)}${roomy ? ", far above" : ""}`;
  const figure = h(
    "figure",
    "card chart",
    h(
      "ul",
      "legend",
      used.map((layer) => h("li", layer, layer)),
    ),
    h(
      "div",
      "plot",
      sized(h("div", `budget ${roomy ? "above" : ""}`, h("span", {}, label)), roomy ? 1 : budget / top),
      bars.map((bar, index) => column(bar, top, index % Math.ceil(bars.length / 12) === 0, inspect)),
    ),
    h("figcaption", "muted", remarks.filter(Boolean).join(" ")),
  );
  return section("Context of each request", figure);
}

/** @param {Bar[]} bars */
const largest = (bars) => bars.reduce((best, bar) => (bar.total > best.total ? bar : best));

/** @param {HTMLElement} node @param {number} share */
function sized(node, share) {
  node.style.height = `${share * 100}%`;
  return node;
}

/** @param {Bar} bar @param {number} top @param {boolean} numbered @param {(number: number) => void} inspect */
function column(bar, top, numbered, inspect) {
  const { layers, isCut: cut } = bar;
  const parts = layers.map(({ name, tokens }) => `${name} ${number(tokens)}`).join(", ");
  const words = `Step ${bar.number}: ${number(bar.total)} of ${number(bar.budget)} tokens. ${parts}.${cut ? " Something was left out." : ""}`;
  return h(
    "button",
    {
      class: cut ? "column cut" : "column",
      title: words,
      "aria-label": words,
      click: () => inspect(bar.number),
    },
    layers.map(({ name, tokens }) => sized(h("span", name), tokens / top)),
    numbered && h("small", {}, bar.number),
  );
}
