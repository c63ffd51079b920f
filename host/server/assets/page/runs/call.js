// One call of a tool: what it was given, what it touched and what came of it.

import { h } from "../lib/dom.js";
import { duration } from "../lib/format.js";
import { block, inline } from "../lib/json.js";
import { badge, facts, folded, inPortions, section } from "../lib/parts.js";

/** @param {Call & { asks: Ask[] }} call */
export function call(call) {
  const { touched } = call;
  const remarks = [
    call.caller === null ? call.purpose : `made by call ${call.caller}`,
    call.cached && "cached",
    call.undone && "undone",
    call.retries > 0 && `tried ${call.retries + 1} times`,
    call.duration_ms !== null && duration(call.duration_ms),
  ];
  const summary = [
    h("code", "name", call.name.slice(0, 64)),
    h("code", "clip muted", inline(call.params).slice(0, 200)),
    h("span", "muted wide", remarks.filter(Boolean).join(" · ")),
    badge(call.status),
  ];
  const detail = () => [
    section("Arguments", block(call.params)),
    call.observation !== null &&
      section(
        `What the ${call.caller === null ? "model" : "caller"} was told`,
        h("pre", "code", call.observation),
      ),
  ];
  return h(
    "div",
    "card call",
    folded("", summary, detail),
    facts("touched", [
      ["Listed", items(touched.listed)],
      ["Read", items(touched.read)],
      ["Ran", items(touched.ran)],
      ["Sent", items(touched.sent)],
      ["Wrote", items(touched.wrote)],
      ["Proposed", items(touched.proposed)],
      ["Refused", items(touched.refused, "refused")],
      [
        "Asked",
        call.asks.length > 0 &&
          call.asks.map((ask) => h("p", {}, ask.reason, " — ", h("b", {}, answer(ask)))),
      ],
    ]),
  );
}

/** @param {string[]} all @param {string} [kind] */
function items(all, kind) {
  const draw = (/** @type {string} */ item) => h("p", {}, h("code", kind, item));
  return all.length > 0 && inPortions(h("div"), all, { most: 20, noun: "of these", draw });
}

/** @param {Ask} ask */
function answer({ answer, open }) {
  if (!answer) return open ? "waiting" : "not answered";
  const { choice, by } = answer;
  if (typeof choice === "object") return `denied by ${by}${choice.no ? `: ${choice.no}` : ""}`;
  return `${{ once: "approved", run: "approved for this run", always: "approved always" }[choice]} by ${by}`;
}
