// What was said before a run in its session, and the form for what is said next.

import { withQuery } from "../lib/address.js";
import { get, path } from "../lib/api.js";
import { h, listing, slot } from "../lib/dom.js";
import { badge, note, prose, runLink, section } from "../lib/parts.js";
import { starter } from "./start.js";

/** How many of a session's latest turns are looked at. */
const MOST_TURNS = 20;

/** @param {Me} me */
export function conversation(me) {
  /** A finished turn does not change. @type {Map<string, Run>} */
  const known = new Map();
  const turns = h("ol", "stack");
  const showTurns = listing(turns, turn);
  const before = section("Earlier in this conversation", turns);
  before.hidden = true;
  const after = slot((/** @type {{ latest?: string, session?: string }} */ { latest, session }) => {
    if (latest)
      return note("plain", "info", "The conversation has gone on. ", runLink(latest, "See its latest turn"));
    return session && starter(me, session);
  });

  /** @param {RunLine} line @returns {Promise<Run>} */
  async function read({ run_id, status }) {
    const kept = known.get(run_id);
    const run = kept?.status === status ? kept : await get(path`runs/${run_id}`);
    known.set(run_id, run);
    return run;
  }

  /** @param {Run} run @param {boolean} isOver */
  async function refresh(run, isOver) {
    if (!run.session) return;
    /** @type {Page<RunLine>} */
    const { items } = await get(withQuery("runs", { session: run.session, limit: String(MOST_TURNS) }));
    const place = items.findIndex((line) => line.run_id === run.run_id);
    const earlier = place < 0 ? [] : items.slice(place + 1).reverse();
    showTurns(await Promise.all(earlier.map(read)));
    before.hidden = earlier.length === 0;
    const canReply = isOver && me.role === "run" && me.has_sessions;
    after.show(
      place === 0 ? { ...(canReply && { session: run.session }) } : { latest: items[0]?.run_id ?? "" },
    );
  }

  return { before, after: after.node, refresh };
}

/** @param {Run} run */
function turn({ run_id, task, final_answer, status }) {
  const asked = runLink(run_id, h("strong", { class: "clip", dir: "auto" }, task.slice(0, 300)));
  return h("li", "card stack", asked, final_answer ? prose(final_answer) : h("p", {}, badge(status)));
}
