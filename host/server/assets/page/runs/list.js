// The runs, newest first, a page at a time. The filters and the page are in the address.

import * as address from "../lib/address.js";
import { get } from "../lib/api.js";
import { h, listing, slot } from "../lib/dom.js";
import { cost, number } from "../lib/format.js";
import { badge, empty, heading, runLink, when } from "../lib/parts.js";
import { periodField, periodOf } from "../lib/period.js";
import { starter } from "./start.js";

const STATUSES = ["queued", "running", "waiting", "interrupted", "finished", "limit", "failed", "cancelled"];

/** The list as it was last seen, for a run to link back to. */
export let lastList = "#/runs";

/** @param {Me} me @returns {View} */
export function runList(me) {
  let query = new URLSearchParams();
  /** @type {string | null} */
  let older = null;

  const filter = () => location.assign(linkTo([]));
  const search = h("input", {
    type: "search",
    placeholder: "Task or id",
    "aria-label": "Search",
    input: typed,
  });
  const status = h(
    "select",
    { "aria-label": "Status", change: filter },
    h("option", { value: "" }, "Any status"),
    STATUSES.map((word) => h("option", { value: word }, word)),
  );
  const period = periodField(filter);
  const back = h("button", { click: () => location.assign(linkTo(trail().slice(0, -1))) }, "Newer");
  const on = h("button", { click: () => older && location.assign(linkTo([...trail(), older])) }, "Older");
  const pager = h("nav", { class: "pager", "aria-label": "Pages", hidden: true }, back, on);
  const body = h("tbody");
  const table = h("table", { class: "card table runs", hidden: true }, head(), body);
  const show = listing(body, row);
  const none = slot(
    (/** @type {boolean | null} */ isFiltered) => isFiltered !== null && vacant(isFiltered, me),
  );
  const node = h(
    "div",
    "screen",
    heading("Runs"),
    me.role === "run" && starter(me),
    h("search", "filters", search, status, period),
    [table, none.node, pager],
  );

  /** The cursor of each page up to the one shown. */
  const trail = () => query.get("pages")?.split(".") ?? [];

  /** @param {string[]} cursors @returns {string} */
  function linkTo(cursors) {
    const filters = { search: search.value.trim(), status: status.value, days: period.value };
    return address.to("runs", { ...filters, pages: cursors.join(".") });
  }

  /** Back should not go through a search letter by letter. */
  function typed() {
    location.replace(linkTo([]));
  }

  /** @param {Address} place */
  function follow(place) {
    if (place.path.join("/") !== "runs") return false;
    [query, older] = [place.query, null];
    lastList = `#/runs?${query}`;
    if (search.value.trim() !== (query.get("search") ?? "")) search.value = query.get("search") ?? "";
    status.value = STATUSES.find((word) => word === query.get("status")) ?? "";
    period.value = periodOf(query).days;
    return true;
  }

  async function refresh() {
    const asked = query;
    const filters = { search: query.get("search"), status: status.value, since: periodOf(query).since };
    /** @type {Page<RunLine>} */
    const page = await get(address.withQuery("runs", { ...filters, limit: "25", cursor: trail().at(-1) }));
    if (asked !== query) return;
    older = page.next_cursor;
    show(page.items);
    none.show(page.items.length > 0 ? null : query.size > 0);
    table.hidden = page.items.length === 0;
    back.disabled = trail().length === 0;
    on.disabled = !older;
    pager.hidden = back.disabled && on.disabled;
  }

  return { node, refresh, follow };
}

function head() {
  const column = (/** @type {string} */ kind, /** @type {string} */ name) =>
    h("th", { class: kind, scope: "col" }, name);
  const figures = ["Steps", "Tokens", "Cost", "Started"].map((name) => column("figure wide", name));
  return h("thead", {}, h("tr", {}, column("", "Task"), column("", "Status"), figures));
}

/** @param {RunLine} run */
function row(run) {
  const figures = [number(run.steps), number(run.tokens), cost(run.cost), when(run.started)];
  const task = h("span", { class: "clip", dir: "auto" }, run.task.slice(0, 300));
  const more = h("span", "clip muted", h("code", {}, run.run_id), run.session && ` · session ${run.session}`);
  return h(
    "tr",
    {},
    h("td", "task", runLink(run.run_id, [task, more])),
    h("td", {}, badge(run.status)),
    figures.map((figure) => h("td", "figure wide", figure)),
  );
}

/** @param {boolean} isFiltered @param {Me} me */
function vacant(isFiltered, me) {
  if (isFiltered) return empty("runs", "No such runs", h("a", { href: "#/runs" }, "Show all runs"));
  if (me.role === "run") return empty("runs", "No runs yet", "Give the agent its first task above.");
  return empty(
    "runs",
    "No runs yet",
    "They appear here as they start, from an app or from ",
    h("code", {}, "paddock run"),
    ".",
  );
}
