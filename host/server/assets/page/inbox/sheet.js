// The ask that is open: what is wanted, why a person is asked, and the controls that answer.

import { h, slot } from "../lib/dom.js";
import { counted, short } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { facts, note, runLink, subsection, when, words } from "../lib/parts.js";
import { countBadges } from "./changes.js";
import { decision } from "./decision.js";
import { exhibit } from "./exhibit.js";
import { waits } from "./model.js";
import { selection } from "./selection.js";

/** @import { FileSelection } from "./selection.js" */

/** @param {Item} item @param {Me} me @param {import("./model.js").Inbox} model @param {() => void} next */
export function sheet(item, me, model, next) {
  const { ask } = item;
  const chosen =
    ask.action !== "promote" && ask.review ? selection(ask, item.draft.leftOut, show) : undefined;
  const title = h("h2", { tabindex: -1 }, headline(ask, chosen));
  const stuck = slot(
    (/** @type {string | null} */ notice) =>
      notice && note("warn", "warning", h("strong", {}, "An answer alone will not move it: "), words(notice)),
  );
  const controls = decision(item, me, { model, next, chosen, title });
  const details = h(
    "div",
    "details",
    h("a", { class: "back narrow", href: "#/inbox" }, icon("back"), "Inbox"),
    title,
    ask.action === "promote" ? promotion(ask) : approval(ask, stuck.node, chosen),
  );

  function show() {
    stuck.show(waits(item) ? item.notice : null);
    chosen?.show(item, me.role === "approve");
    controls.show();
  }

  return { node: h("article", "sheet", details, controls.node), title, show, aim: controls.aim };
}

/** @param {Approval} ask @param {Node} stuck @param {FileSelection} [chosen] */
function approval(ask, stuck, chosen) {
  const { plugin, digest } = ask;
  return [
    ask.files && countBadges(ask.files),
    facts("facts", [
      ["Plugin", plugin && [plugin, " ", h("code", { class: "muted", title: digest }, short(digest ?? ""))]],
      ["Run", runLink(ask.run_id)],
      ["Started by", ask.started_by],
      ["Asked", when(ask.asked)],
      ["Expires", when(ask.expires)],
    ]),
    note("warn", "info", h("strong", {}, "Why you are asked: "), words(ask.reason)),
    ask.private &&
      ask.request &&
      note("bad", "lock", "This run has read private data. Check what would leave."),
    stuck,
    exhibit(ask, chosen),
  ];
}

/** @param {Promotion} ask */
function promotion({ digest, expires, reason, content }) {
  return [
    facts("facts", [
      ["Version", h("code", { title: digest }, short(digest))],
      ["Expires", when(expires)],
    ]),
    note("warn", "info", h("strong", {}, "Its evaluation: "), words(reason)),
    subsection("What the model would be told", h("pre", "code", content)),
  ];
}

/** @param {Approval | Promotion} ask @param {FileSelection} [chosen] Only for a review. */
function headline(ask, chosen) {
  if (ask.action === "promote") return ["Put the skill ", h("code", {}, ask.skill), " into use?"];
  if (chosen) return `This run wants to change ${counted(chosen.total, chosen.noun)}`;
  if (!ask.tool) return "This run wants to go on";
  const wishes = {
    call: "run",
    continue: "go on",
    exec: "start a program",
    read: "read a file",
    write: `change ${counted(ask.changes?.length ?? 0, "path")}`,
    http: `send a ${ask.request?.method} request`,
  };
  return [h("code", {}, ask.tool), ` wants to ${wishes[ask.action]}`];
}
