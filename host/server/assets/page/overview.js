// What the list of runs adds up to in a period, and how the releases compare.

import * as address from "./lib/address.js";
import { get } from "./lib/api.js";
import { h, slot } from "./lib/dom.js";
import { cost, counted, number, percent, short } from "./lib/format.js";
import { badge, facts, folded, heading, remark, section } from "./lib/parts.js";
import { periodField, periodOf } from "./lib/period.js";

/** @type {[status: string, label: string, tone: string][]} */
const STATUSES = [
  ["finished", "Finished", "good"],
  ["failed", "Failed", "bad"],
  ["limit", "Hit a limit", "warn"],
  ["cancelled", "Cancelled", "plain"],
  ["waiting", "Waiting", "warn"],
  ["interrupted", "Interrupted", "warn"],
  ["running", "Running", "busy"],
  ["queued", "Queued", "busy"],
];

/** @type {[string, (release: ReleaseStatus) => string][]} */
const COLUMNS = [
  ["Tasks", (it) => number(it.runs)],
  ["Tokens each", (it) => number(it.tokens_per_completed)],
  ["Cost each", (it) => cost(it.cost_per_completed)],
  ["Truncations", (it) => number(it.truncations)],
  ["Tool errors", (it) => number(it.tool_errors)],
];

/** @returns {View} */
export function overview() {
  let query = new URLSearchParams();
  const field = periodField(() => location.assign(address.to("overview", { days: field.value })));
  const report = slot(totals);
  const warnings = slot((/** @type {string[]} */ all) => all.map((text) => remark("warn", text)));
  const table = slot(comparison);
  const releases = folded("aside", "Compare releases", () => table.node);

  async function refresh() {
    const { days, since, name } = periodOf(query);
    /** @type {{ totals: Totals, releases: ReleaseStatus[] }} */
    const figures = await get(address.withQuery("overview", { since }));
    report.show({ ...figures.totals, days, name });
    warnings.show(figures.releases.flatMap((it) => it.warning ?? []));
    table.show(figures.releases);
  }

  /** @param {Address} place */
  function follow(place) {
    query = place.query;
    field.value = periodOf(query).days;
    return place.path[0] === "overview";
  }

  const node = h("div", "screen", heading("Overview", field), report.node, warnings.node, releases);
  return { node, refresh, follow };
}

/** @param {Totals & { days: string, name: string }} period */
function totals({ runs, tokens, cost: spent, days, name }) {
  const sum = (/** @type {string[]} */ statuses) =>
    statuses.reduce((all, status) => all + (runs[status] ?? 0), 0);
  const [all, ended] = [sum(Object.keys(runs)), sum(["finished", "failed", "limit", "cancelled"])];
  const tile = (/** @type {(typeof STATUSES)[number]} */ [status, label, tone]) => {
    const count = runs[status] ?? 0;
    const link = h("a", { class: count > 0 ? tone : "none", href: address.to("runs", { status, days }) });
    link.append(h("span", {}, label), " ", h("strong", {}, number(count)));
    return h("li", {}, link);
  };
  return [
    section(
      name,
      facts("totals", [
        ["Runs", h("a", { href: address.to("runs", { days }) }, number(all))],
        [`Finished, of ${counted(ended, "ended run")}`, percent(sum(["finished"]), ended)],
        ["Tokens", number(tokens)],
        ["Cost", cost(spent)],
      ]),
    ),
    section("By status", h("ul", "statuses", STATUSES.map(tile))),
    h(
      "p",
      "muted",
      "These are the runs of the list, by when they started: tasks and direct calls, less those that were pruned.",
    ),
  ];
}

/** @param {ReleaseStatus[]} releases */
function comparison(releases) {
  const column = (/** @type {string} */ kind, /** @type {string} */ name) =>
    h("th", { class: kind, scope: "col" }, name);
  const head = h(
    "tr",
    {},
    column("", "Release"),
    column("", "Completed"),
    COLUMNS.map(([name]) => column("figure", name)),
  );
  return h(
    "div",
    "stack",
    h(
      "p",
      "muted",
      "These figures have no period. They cover every task under the latest releases, pruned ones too, and no direct call.",
    ),
    h(
      "div",
      { class: "card scrolls", tabindex: 0, role: "group", "aria-label": "Releases" },
      h("table", "table", h("thead", {}, head), h("tbody", {}, releases.map(row))),
    ),
    h(
      "p",
      "muted",
      "Completion leaves out cancelled tasks. Tokens and cost are for each completed one. A truncation is a request that was cut to fit its budget.",
    ),
  );
}

/** @param {ReleaseStatus} release */
function row(release) {
  const { name, hash, role, finished, failed, limited } = release;
  const label = `${finished} finished, ${limited} ended by a limit, ${failed} failed`;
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
        percent(finished, finished + failed + limited),
        h("div", { role: "img", title: label, "aria-label": label }, shares),
      ),
    ),
    COLUMNS.map(([, figure]) => h("td", "figure", figure(release))),
  );
}
