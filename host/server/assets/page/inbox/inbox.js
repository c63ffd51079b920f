// What waits for a person.
//
// News never moves anything. A new approval joins the end of the list, one that is settled keeps
// its place until the person clears it, and only the person changes which one is open.

import { all, get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { empty, heading } from "../lib/parts.js";
import { entry } from "./entry.js";

/** @typedef {ReturnType<typeof entry>} Entry */

const SIDE_BY_SIDE = matchMedia("(width > 820px)");

/** @param {string} id @returns {Promise<Approval>} */
const fetchApproval = (id) => get(path`approvals/${id}?diff=data`);

/**
 * @param {Me} me
 * @param {string | undefined} wanted The approval that the address names.
 * @param {(waiting: number) => void} count
 * @returns {View}
 */
export function inbox(me, wanted, count) {
  /** @type {Map<string, Entry>} */
  const entries = new Map();
  /** @type {Entry | undefined} */
  let opened;

  const rows = h("ul", { "aria-label": "Approvals" });
  const tidy = h("button", { class: "quiet", hidden: true, click: clearSettled }, "Clear settled");
  const tally = h("span", { class: "muted", role: "status" });
  const pane = h("div", "pane");
  const nothing = empty(
    "yes",
    "Nothing waits for you",
    "When a run needs a decision, it appears here at once.",
  );
  const list = h("div", "queue", heading("Inbox", tally, tidy), rows, keys(me));
  const node = h("div", "inbox", list, pane);

  const waiting = () => [...entries.values()].filter((it) => it.waits());

  function recount() {
    const { length } = waiting();
    count(length);
    if (tally.textContent !== `${length} waiting`) fill(tally, `${length} waiting`);
    tidy.hidden = length === entries.size;
    node.classList.toggle("vacant", entries.size === 0);
    if (entries.size === 0) fill(pane, nothing);
  }

  /** @param {Entry | undefined} next */
  function open(next) {
    opened?.close();
    opened = next;
    node.classList.toggle("reading", Boolean(next));
    fill(pane, next?.open());
  }

  /** Opens `next` at the person's wish. @param {Entry | undefined} next */
  function go(next) {
    wanted = next?.id;
    history.replaceState(null, "", next ? path`#/inbox/${next.id}` : "#/inbox");
    open(next);
    next?.focus();
  }

  function clearSettled() {
    for (const settled of [...entries.values()].filter((it) => !it.waits())) {
      settled.row.remove();
      entries.delete(settled.id);
    }
    if (!opened?.waits()) go(SIDE_BY_SIDE.matches ? waiting()[0] : undefined);
    recount();
  }

  /** @param {Approval} approval */
  function learn(approval) {
    const known = entries.get(approval.id);
    // A cancelled run asks again when it is resumed.
    const isBack = known?.isMoot() && approval.status === "waiting";
    if (known && !isBack) return known.update(approval);
    const added = entry(approval, me, { decided: recount, next: () => go(waiting()[0]) });
    entries.set(approval.id, added);
    if (known) known.row.replaceWith(added.row);
    else rows.append(added.row);
    if (known && known === opened) open(added);
  }

  async function refresh() {
    /** @type {Approval[]} */
    const current = await all("approvals", { diff: "data" });
    current.forEach(learn);
    const ids = new Set(current.map(({ id }) => id));
    const gone = waiting().filter(({ id }) => !ids.has(id));
    try {
      for (const { id } of gone) learn(await fetchApproval(id));
      if (wanted && !entries.has(wanted)) learn(await fetchApproval(wanted));
    } finally {
      const first = SIDE_BY_SIDE.matches ? waiting()[0] : undefined;
      if (!opened) open(wanted ? entries.get(wanted) : first);
      recount();
    }
  }

  /** @param {number} by */
  function step(by) {
    const order = [...entries.values()];
    const next = order[opened ? order.indexOf(opened) + by : 0];
    if (next) go(next);
  }

  /** @type {Map<string, () => void>} */
  const actions = new Map([
    ["j", () => step(1)],
    ["k", () => step(-1)],
    ["a", () => opened?.aim("approve")],
    ["d", () => opened?.aim("deny")],
  ]);

  return {
    node,
    refresh,
    follow([name, id]) {
      if (name !== "inbox" || (id && !entries.has(id))) return false;
      go(id ? entries.get(id) : SIDE_BY_SIDE.matches ? opened : undefined);
      return true;
    },
    press(key) {
      actions.get(key)?.();
      return actions.has(key);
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
