// Numbers and times, in words.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const money = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 4 });
const relative = new Intl.RelativeTimeFormat("en", { style: "short" });

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
];

/** @param {number | null} value */
export const number = (value) => (value === null ? "–" : whole.format(value));

/** @param {number} value */
export const compact = (value) => brief.format(value);

/** Prices are configured without a currency. @param {number | null} value */
export const cost = (value) => (value === null ? "–" : money.format(value));

/** It says 0% only of none, and 100% only of all. @param {number} part @param {number} all */
export function percent(part, all) {
  if (all === 0) return "–";
  const tenths = Math.floor((part * 1000) / all);
  return tenths === 0 && part > 0 ? "under 0.1%" : `${tenths / 10}%`;
}

/** @param {string} text */
export const capital = (text) =>
  text.replace(/^[a-z]+(?= |$)/, (word) => word.charAt(0).toUpperCase() + word.slice(1));

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {string} hash */
export const short = (hash) => hash.slice(0, 12);

/** @param {number} ms */
export function duration(ms) {
  if (ms < 1000) return `${ms} ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)} s`;
  return `${Math.floor(ms / 60_000)} min ${Math.floor(ms / 1000) % 60} s`;
}

/** Such as `5 min. ago` or `in 2 hr.` @param {string} time */
export function fromNow(time) {
  const ms = Date.parse(time) - Date.now();
  const unit = UNITS.find(([, size]) => Math.abs(ms) >= size);
  if (unit) return relative.format(Math.round(ms / unit[1]), unit[0]);
  return ms > 5000 ? "within a minute" : "just now";
}
