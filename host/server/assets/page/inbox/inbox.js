// What waits for a person: the list, and beside it the ask that is open.

import * as address from "../lib/address.js";
import { path } from "../lib/api.js";
import { fill, h, keyed, say } from "../lib/dom.js";
import { empty, heading } from "../lib/parts.js";
import { waits } from "./model.js";
import { row } from "./row.js";
import { sheet } from "./sheet.js";

const SIDE_BY_SIDE = matchMedia("(width > 820px)");

/** @param {Me} me @param {import("./model.js").Inbox} model @returns {View} */
export function inbox(me, model) {
  /** @type {{ item: Item, sheet: ReturnType<typeof sheet> } | undefined} */
  let opened;

  const rows = h("ul", { "aria-label": "Approvals" });
  const showRows = keyed(
    rows,
    (/** @type {Item} */ item) => item,
    (item) => row(item, model),
  );
  const tidy = h("button", { class: "quiet", hidden: true, click: clearSettled }, "Clear settled");
  const tally = h("span", { class: "muted", role: "status" });
  const pane = h("div", "pane");
  const nothing = empty(
    "yes",
    "Nothing waits for you",
    "When a run needs a decision, it appears here at once.",
  );
  const node = h("div", "inbox", h("div", "queue", heading("Inbox", tally, tidy), rows, keys(me)), pane);

  function draw() {
    const isLoaded = model.state.isLive;
    // The address may have changed already, and the event that says so not have come yet.
    const isAtList = /^#?\/?(inbox(\/skill-.*)?)?$/.test(location.hash);
    if (!model.state.openId && SIDE_BY_SIDE.matches && isLoaded && isAtList) choose(model.nextWaiting());
    const items = model.items();
    const item = model.find(model.state.openId);
    const { length } = items.filter(waits);
    showRows(items);
    if (isLoaded) say(tally, `${length} waiting`);
    tidy.hidden = length === items.length;
    node.classList.toggle("vacant", items.length === 0);
    node.classList.toggle("reading", Boolean(item));
    if (item !== opened?.item) open(item);
    opened?.sheet.show();
    if (!item) fill(pane, isLoaded && items.length === 0 && nothing);
  }

  /** @param {Item | undefined} item */
  function open(item) {
    const next = () => go(model.nextWaiting(item));
    opened = item && { item, sheet: sheet(item, me, model, next) };
    fill(pane, opened?.sheet.node);
    rows.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    // From here the arrow keys scroll it.
    (opened?.sheet.title ?? node.querySelector("h1"))?.focus();
  }

  /** @param {Item | undefined} item */
  function choose(item) {
    model.state.openId = item?.ask.id;
    address.correct(item ? path`#/inbox/${item.ask.id}` : "#/inbox");
  }

  /** @param {Item | undefined} item */
  function go(item) {
    choose(item);
    draw();
    node.dispatchEvent(new Event("stale", { bubbles: true }));
  }

  function clearSettled() {
    model.clearSettled();
    go(model.find(model.state.openId));
  }

  /** @param {number} by */
  function step(by) {
    const order = model.items();
    const next = order[opened ? order.indexOf(opened.item) + by : 0];
    if (next) go(next);
  }

  /** @type {Map<string, () => void>} */
  const actions = new Map([
    ["j", () => step(1)],
    ["k", () => step(-1)],
    ["a", () => opened?.sheet.aim("approve")],
    ["d", () => opened?.sheet.aim("deny")],
  ]);

  model.state.isShown = true;
  model.addEventListener("change", draw);
  return {
    node,
    refresh: model.refresh,
    follow({ path: [name, id] }) {
      if (name !== "inbox") return false;
      if (id) model.state.openId = id;
      else choose(SIDE_BY_SIDE.matches ? model.find(model.state.openId) : undefined);
      draw();
      return true;
    },
    press(key) {
      actions.get(key)?.();
      return actions.has(key);
    },
    close() {
      model.state.isShown = model.state.isLive = false;
      model.removeEventListener("change", draw);
    },
  };
}

/** @param {Me} me */
function keys(me) {
  const hint = (/** @type {string[]} */ names, /** @type {string} */ effect) =>
    h(
      "span",
      {},
      names.map((name) => h("kbd", {}, name)),
      effect,
    );
  const answers = me.role === "approve" && [hint(["a", "Ctrl ↵"], "approve"), hint(["d", "Ctrl ↵"], "deny")];
  return h("p", "keys", hint(["j", "k"], "move"), answers);
}
