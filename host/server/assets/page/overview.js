// How runs went, release by release.

import { get } from "./lib/api.js";
import { h, slot } from "./lib/dom.js";
import { compact, cost, number, percent, short } from "./lib/format.js";
import { badge, empty, facts, heading, note, section } from "./lib/parts.js";

/** @typedef {"runs" | "finished" | "failed" | "limited" | "truncations" | "tokens" | "cost"} Figure */

/** @type {[string, (release: ReleaseStatus) => string][]} */
const COLUMNS = [
  ["Runs", (it) => number(it.runs)],
  ["Tokens each", (it) => number(it.tokens_per_completed)],
  ["Cost each", (it) => cost(it.cost_per_completed)],
  ["Truncations", (it) => number(it.truncations)],
  ["Tool errors", (it) => number(it.tool_errors)],
];

/** @returns {View} */
export function overview() {
  const report = slot(draw);
  async function refresh() {
    /** @type {{ releases: ReleaseStatus[] }} */
    const { releases } = await get("overview");
    report.show(releases);
  }
  return { node: h("div", "screen", heading("Overview"), report.node), refresh };
}

/** @param {ReleaseStatus[]} releases */
function draw(releases) {
  const sum = (/** @type {Figure} */ figure) => releases.reduce((total, it) => total + (it[figure] ?? 0), 0);
  if (sum("runs") === 0)
    return empty("overview", "No runs yet", "Completion, cost and truncations appear after the first.");
  const ended = sum("finished") + sum("failed") + sum("limited");
  const column = (/** @type {string} */ kind, /** @type {string} */ name) =>
    h("th", { class: kind, scope: "col" }, name);
  const head = h(
    "tr",
    {},
    column("", "Release"),
    column("", "Completed"),
    COLUMNS.map(([name]) => column("figure", name)),
  );
  return [
    facts("totals", [
      ["Runs", number(sum("runs"))],
      ["Completed", percent(ended > 0 ? sum("finished") / ended : null)],
      ["Tokens", compact(sum("tokens"))],
      ["Cost", cost(releases.some((it) => it.cost !== null) ? sum("cost") : null)],
      ["Truncations", number(sum("truncations"))],
    ]),
    releases.map((it) => it.warning && note("warn", "warning", it.warning)),
    section(
      "By release",
      h(
        "div",
        { class: "card scrolls", tabindex: 0 },
        h("table", "table", h("thead", {}, head), h("tbody", {}, releases.map(row))),
      ),
      h(
        "p",
        "muted",
        "Completion is the share of ended runs that finished. Tokens and cost are per completed run. A truncation is a request that was cut to fit its budget.",
      ),
    ),
  ];
}

/** @param {ReleaseStatus} release */
function row(release) {
  const { name, hash, role, finished, failed, limited } = release;
  const words = `${finished} finished, ${limited} ended by a limit, ${failed} failed`;
  const shares = Object.entries({ finished, limited, failed }).map(([kind, runs]) => {
    const share = h("span", kind);
    share.style.flexGrow = String(runs);
    return share;
  });
  const traffic = release.percent > 0 && ` · ${release.percent}% of new sessions`;
  return h(
    "tr",
    {},
    h(
      "th",
      { scope: "row" },
      h("div", "branch", name ?? "Unnamed", role && badge(role)),
      h("span", "muted", h("code", {}, short(hash)), traffic),
    ),
    h(
      "td",
      {},
      h(
        "div",
        "completion",
        percent(release.completion),
        h("div", { role: "img", title: words, "aria-label": words }, shares),
      ),
    ),
    COLUMNS.map(([, figure]) => h("td", "figure", figure(release))),
  );
}
