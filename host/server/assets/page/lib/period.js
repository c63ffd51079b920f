// The stretch of time that the list of runs and the overview cover.

import { h } from "./dom.js";

const DAY_MS = 86_400_000;

/** By the value of `days` in the address. */
const PERIODS = new Map([
  ["", "All time"],
  ["1", "Last 24 hours"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
]);

/** @param {URLSearchParams} query */
export function periodOf(query) {
  const asked = query.get("days") ?? "";
  const days = PERIODS.has(asked) ? asked : "";
  const since = days && new Date(Date.now() - Number(days) * DAY_MS).toISOString();
  return { days, since, name: PERIODS.get(days) ?? "" };
}

/** @param {() => void} change */
export function periodField(change) {
  const options = Array.from(PERIODS, ([value, name]) => h("option", { value }, name));
  return h("select", { "aria-label": "Period", change }, options);
}
