// All that the inbox knows. It outlives the screen, and with it a half-typed reason.
//
// News never moves anything. A new ask joins the end of the list, one that is settled keeps its
// place until the person clears it, and only the person changes which one is open.

import { all, explain, get, hasStatus, path, post } from "../lib/api.js";

/** @typedef {ReturnType<typeof inboxModel>} Inbox */

/** How many asks the count on another screen goes up to. */
const MOST_COUNTED = 20;

/** @param {string} id @returns {Promise<Approval>} */
const fetchApproval = (id) => get(path`approvals/${id}?diff=data`);

/** @param {Item} item */
export const waits = (item) => item.status === "waiting";

/** @param {Run | null} run */
const isOver = (run) => ["finished", "limit", "failed", "cancelled"].includes(run?.status ?? "");

/** It fires `change` whenever an item may have changed. @param {Me} me */
export function inboxModel(me) {
  /** @type {Map<string, Item>} */
  const byId = new Map();
  const events = new EventTarget();
  const changed = () => events.dispatchEvent(new Event("change"));
  const items = () => [...byId.values()];
  const state = {
    /** The ask that is open, or was when the person last looked. */
    openId: /** @type {string | undefined} */ (undefined),
    isShown: false,
    /** Whether the lists have been read since the screen was shown. Until then, "nothing waits" is not known. */
    isLive: false,
  };

  /** @param {Approval | Promotion} ask */
  function learn(ask) {
    const known = byId.get(ask.id);
    const { status = "waiting", decided = null, notice = null } = ask.action === "promote" ? {} : ask;
    // A cancelled run asks again when it is resumed, and so does a skill that is evaluated again.
    const canComeBack =
      known?.status === "moot" || (known?.ask.action === "promote" && known.ask.expires !== ask.expires);
    if (!known || (canComeBack && status === "waiting")) {
      const draft = known?.draft ?? { reason: "", remember: "once", leftOut: new Set() };
      byId.set(ask.id, {
        ask,
        status,
        decided,
        notice,
        draft,
        attempt: null,
        run: null,
        callError: null,
        skill: null,
      });
    } else if (waits(known)) {
      // Once settled it stays so, though a list that was fetched before may arrive after.
      Object.assign(known, { status, decided, notice });
    }
  }

  async function refreshApprovals() {
    /** @type {Approval[]} */
    const current = await all("approvals", { diff: "data" });
    current.forEach(learn);
    const listed = new Set(current.map(({ id }) => id));
    const gone = items().filter((it) => waits(it) && it.ask.action !== "promote" && !listed.has(it.ask.id));
    await Promise.all(gone.map(reread));
  }

  /** @param {Item} item */
  async function reread(item) {
    try {
      learn(await fetchApproval(item.ask.id));
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      // Its run has been pruned.
      item.status = "moot";
    }
  }

  async function refreshPromotions() {
    /** @type {Omit<Promotion, "action">[]} */
    const current = await all("promotions");
    for (const promotion of current) learn({ ...promotion, action: "promote" });
    for (const item of items().filter((it) => waits(it) && it.ask.action === "promote")) {
      const isSending = item.attempt?.result === "sending";
      if (!isSending && !current.some(({ id }) => id === item.ask.id)) item.status = "moot";
    }
    changed();
  }

  /** Learns what has become of a settled ask's run, and of its call. @param {Item} item */
  async function followRun(item) {
    const { ask, run } = item;
    // One that has ended may yet be resumed, which is noticed only while it is open.
    if (waits(item) || ask.action === "promote" || (isOver(run) && ask.id !== state.openId)) return;
    try {
      /** @type {Run} */
      const news = await get(path`runs/${ask.root_run_id}`);
      const hasMoved = JSON.stringify(news) !== JSON.stringify(run);
      if (hasMoved && item.status === "approved") item.callError = (await fetchApproval(ask.id)).call_error;
      item.run = news;
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }

  async function refresh() {
    try {
      await Promise.all([refreshApprovals(), refreshPromotions()]);
      state.isLive = state.isShown;
      const { openId } = state;
      // A promotion that does not wait is kept nowhere.
      if (openId?.startsWith("skill-") && !byId.has(openId)) state.openId = undefined;
      try {
        if (state.openId && !byId.has(state.openId)) learn(await fetchApproval(state.openId));
      } finally {
        await Promise.all(items().map(followRun));
      }
    } finally {
      changed();
    }
  }

  /** @param {Item} item @param {"approve" | "deny"} verb @param {object} body */
  async function send(item, verb, body) {
    const { id, action } = item.ask;
    if (action !== "promote") return learn(await post(path`approvals/${id}/${verb}`, body));
    item.skill = await post(path`promotions/${id}/${verb}`);
    item.status = verb === "approve" ? "approved" : "denied";
    item.decided = { by: me.name, reason: null };
  }

  /** @param {Item} item @param {"approve" | "deny"} verb @param {object} body */
  async function answer(item, verb, body) {
    if (!waits(item) || item.attempt?.result === "sending") return;
    // An earlier try may have arrived, although its reply did not.
    const late = item.attempt?.result === "unanswered" ? "unsure" : "late";
    item.attempt = { verb, result: "sending" };
    changed();
    try {
      await send(item, verb, body);
      item.attempt = { verb, result: "counted" };
    } catch (error) {
      const result = hasStatus(error, 409) ? late : hasStatus(error, 0) ? "unanswered" : "refused";
      item.attempt = { verb, result, error: explain(error) };
    }
    changed();
    await refresh().catch(() => {});
  }

  return Object.assign(events, {
    state,
    items,
    refresh,
    refreshPromotions,
    answer,
    /** @param {string | undefined} id */
    find: (id) => byId.get(id ?? ""),
    /** The first that waits after `item`, going round the list. @param {Item} [item] */
    nextWaiting(item) {
      const order = items();
      const place = item ? order.indexOf(item) + 1 : 0;
      return [...order.slice(place), ...order.slice(0, place)].find(waits);
    },
    clearSettled() {
      for (const item of items()) if (!waits(item)) byId.delete(item.ask.id);
    },
    /** How many wait. Away from the inbox, that spares fetching every diff. */
    async count() {
      const known = items().filter(waits);
      if (state.isLive) return { waiting: known.length, more: false };
      /** @type {Page<Approval>} */
      const page = await get(`approvals?limit=${MOST_COUNTED}`);
      const promotions = known.filter(({ ask }) => ask.action === "promote");
      return { waiting: page.items.length + promotions.length, more: Boolean(page.next_cursor) };
    },
  });
}
