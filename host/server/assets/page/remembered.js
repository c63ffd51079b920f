// The answers that settle later asks too, and the way to take one back.

import { all, explain, hasStatus, path, post } from "./lib/api.js";
import { armed } from "./lib/arming.js";
import { fill, h, keyed, slot } from "./lib/dom.js";
import { short } from "./lib/format.js";
import { badge, empty, facts, heading, note, remark, runLink, when } from "./lib/parts.js";
import { covered } from "./lib/scope.js";

/** @typedef {RememberedAnswer & { isRevoked?: boolean }} Row */

/** @param {Me} me @returns {View} */
export function remembered(me) {
  /** One that is gone keeps its place, so that no other moves under the pointer. @type {Map<string, Row>} */
  const rows = new Map();
  const cards = h("div", "stack roomy");
  const show = keyed(
    cards,
    (/** @type {Row} */ row) => row.id,
    (row) => card(row, me),
  );
  const advice = "When you approve for a run or for always, that answer is listed here.";
  const none = slot(
    (/** @type {boolean} */ isVacant) => isVacant && empty("remembered", "No answer is remembered", advice),
  );

  async function refresh() {
    /** @type {RememberedAnswer[]} */
    const answers = await all("remembered");
    for (const [id, row] of rows) rows.set(id, { ...row, isRevoked: true });
    for (const answer of answers) rows.set(answer.id, answer);
    show([...rows.values()]);
    none.show(rows.size === 0);
  }
  return { node: h("div", "screen", heading("Remembered answers"), cards, none.node), refresh };
}

/** @param {Row} answer @param {Me} me */
function card(answer, me) {
  const { id, run_id, plugin, digest, by, at } = answer;
  const problem = h("div", { class: "remarks", role: "alert" });
  const click = async () => {
    const error = await post(path`remembered/${id}/revoke`).then(
      () => null,
      (cause) => cause,
    );
    fill(problem, error && !hasStatus(error, 404) && remark("bad", `It was not revoked: ${explain(error)}`));
    problem.dispatchEvent(new Event("stale", { bubbles: true }));
  };
  const revoke = armed(h("button", { class: "danger", click }, "Revoke"));
  const standing = slot((/** @type {Row} */ { isRevoked, applies }) => {
    if (isRevoked)
      return note("plain", "info", "This answer no longer holds. The others on this list still do.");
    return (
      !applies &&
      note(
        "plain",
        "info",
        "The plugin has changed since, so this settles nothing unless that version comes back.",
      )
    );
  });
  const node = h(
    "article",
    "card plugin",
    h("header", {}, h("h2", {}, plugin), badge(run_id ? "for one run" : "always"), revoke),
    h("div", {}, h("p", "muted", "Need not ask for:"), covered(answer)),
    facts("facts", [
      ["Given by", by],
      ["Given", h("a", { href: path`#/inbox/${id}` }, when(at))],
      ["Run", run_id && runLink(run_id)],
      ["Plugin version", h("code", { title: digest }, short(digest))],
    ]),
    h("div", { role: "status" }, standing.node),
    problem,
  );
  /** @param {Row} row */
  function show(row) {
    revoke.hidden = me.role !== "approve" || Boolean(row.isRevoked);
    if (row.isRevoked) fill(problem);
    standing.show(row);
  }
  return { node, show };
}
