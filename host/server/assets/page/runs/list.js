// The runs, newest first, a page at a time.

import { get } from "../lib/api.js";
import { h, listing, slot } from "../lib/dom.js";
import { cost, number } from "../lib/format.js";
import { badge, empty, heading, runLink, when } from "../lib/parts.js";
import { starter } from "./start.js";

const STATUSES = ["queued", "running", "waiting", "finished", "limit", "failed", "cancelled"];

/** @param {Me} me @returns {View} */
export function runList(me) {
  /** The cursor of each page up to the one shown. @type {string[]} */
  const trail = [];
  /** @type {string | null} */
  let older = null;

  const status = h(
    "select",
    { "aria-label": "Status", change: () => turn(() => trail.splice(0)) },
    h("option", { value: "" }, "Any status"),
    STATUSES.map((word) => h("option", { value: word }, word)),
  );
  const back = h("button", { click: () => turn(() => trail.pop()) }, "Newer");
  const on = h("button", { click: () => turn(() => older && trail.push(older)) }, "Older");
  const pager = h("nav", { class: "pager", "aria-label": "Pages", hidden: true }, back, on);
  const body = h("tbody");
  const table = h("table", { class: "card table runs", hidden: true }, head(), body);
  const show = listing(body, row);
  const none = slot((/** @type {string | null} */ filter) => filter !== null && vacant(filter));
  const node = h(
    "div",
    "screen",
    heading("Runs", status),
    me.role === "run" && starter(),
    table,
    none.node,
    pager,
  );

  function query() {
    const all = { limit: "25", status: status.value, cursor: trail.at(-1) ?? "" };
    return String(new URLSearchParams(Object.entries(all).filter(([, value]) => value)));
  }

  /** @param {() => unknown} change */
  function turn(change) {
    change();
    older = null;
    node.dispatchEvent(new Event("stale", { bubbles: true }));
  }

  async function refresh() {
    const asked = query();
    /** @type {Page<RunLine>} */
    const page = await get(`runs?${asked}`);
    if (asked !== query()) return;
    older = page.next_cursor;
    show(page.items);
    none.show(page.items.length > 0 ? null : status.value);
    table.hidden = page.items.length === 0;
    back.disabled = trail.length === 0;
    on.disabled = !older;
    pager.hidden = back.disabled && on.disabled;
  }

  return { node, refresh };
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

/** @param {string} status */
function vacant(status) {
  if (status) return empty("runs", "No such runs", `No run has the status ${status}.`);
  return empty("runs", "No runs yet", "Start one with ", h("code", {}, "POST /v1/runs"), " and a run token.");
}
