// One line of the inbox's list.

import { path } from "../lib/api.js";
import { h, slot } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { inline } from "../lib/json.js";
import { badge, when, words } from "../lib/parts.js";
import { byRisk, counts } from "./changes.js";
import { waits } from "./model.js";
import { verdict } from "./outcome.js";

/** @param {Item} item @param {import("./model.js").Inbox} model */
export function row(item, model) {
  const { ask } = item;
  const asked = ask.action !== "promote" && when(ask.asked);
  const outcome = slot((/** @type {string | null} */ word) => (word ? badge(word) : asked));
  const link = h(
    "a",
    { href: path`#/inbox/${ask.id}` },
    h("span", `symbol ${ask.action}`, icon(ask.action)),
    h("strong", {}, name(ask)),
    h("span", "outcome", outcome.node),
    h("span", "target", target(ask).slice(0, 200)),
    h("span", "why", words(ask.reason)),
  );
  const node = h("li", {}, link);
  function show() {
    node.classList.toggle("settled", !waits(item));
    link.ariaCurrent = ask.id === model.state.openId ? "true" : null;
    outcome.show(waits(item) ? null : verdict(item));
  }
  return { node, show };
}

/** @param {Approval | Promotion} ask */
function name(ask) {
  if (ask.action === "promote") return "Promote a skill";
  return ask.tool ?? (ask.review ? "Review" : "Unusually large run");
}

/** @param {Approval | Promotion} ask */
function target(ask) {
  if (ask.action === "promote") return ask.skill;
  const { path, argv, request, files, args, tool, task } = ask;
  if (request) return `${request.method} ${request.url}`;
  if (!files) return path ?? argv?.join(" ") ?? (tool ? inline(args) : task);
  const paths = byRisk(files)
    .slice(0, 20)
    .map((file) => file.path)
    .join(", ");
  if (files.length === 1 && files[0]?.kind !== "deleted") return paths;
  return `${counts(files)
    .map(({ label }) => label)
    .join(", ")}: ${paths}`;
}
