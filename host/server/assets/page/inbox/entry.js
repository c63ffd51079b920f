// One approval: its row in the list, and the sheet that it opens.

import { path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, short } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { inline } from "../lib/json.js";
import { badge, facts, note, runLink, when } from "../lib/parts.js";
import { decision, verdict } from "./decision.js";
import { exhibit } from "./exhibit.js";
import { selection } from "./selection.js";

/**
 * The sheet is drawn once and kept, and with it a half-typed reason.
 * @param {Approval} approval
 * @param {Me} me
 * @param {{ decided(): void, next(): void }} inbox
 */
export function entry(approval, me, inbox) {
  const { id } = approval;
  const outcome = h("span", "outcome", when(approval.asked));
  const link = h(
    "a",
    { href: path`#/inbox/${id}` },
    h("span", `symbol ${approval.action}`, icon(approval.action)),
    h("strong", {}, approval.tool ?? (approval.review ? "Review" : "Unusually large run")),
    outcome,
    h("span", "target", target(approval)),
    h("span", "why", approval.reason),
  );
  const row = h("li", {}, link);
  const answered = (/** @type {Approval} */ news) => {
    update(news);
    inbox.decided();
  };
  const chosen = approval.review ? selection(approval) : undefined;
  const title = h("h2", { tabindex: -1 }, headline(approval, chosen));
  if (me.role !== "approve") chosen?.freeze();
  const controls = decision(approval, me, { answered, next: inbox.next }, chosen);
  let status = "waiting";
  /** @type {HTMLElement | undefined} */
  let sheet;

  /** Once settled it stays so, though a list that was fetched before may arrive after. @param {Approval} news */
  function update(news) {
    if (status !== "waiting" || news.status === "waiting") return;
    status = news.status;
    row.classList.add("settled");
    fill(outcome, badge(verdict(news)));
    chosen?.freeze();
    controls.settle(news);
  }
  update(approval);

  return {
    id,
    row,
    update,
    waits: () => status === "waiting",
    isMoot: () => status === "moot",
    aim: controls.aim,
    open() {
      link.ariaCurrent = "true";
      controls.arm();
      sheet ??= h("article", "sheet", details(approval, title, chosen), controls.node);
      return sheet;
    },
    close() {
      link.ariaCurrent = null;
    },
    focus() {
      row.scrollIntoView({ block: "nearest" });
      title.focus();
    },
  };
}

/**
 * @param {Approval} approval
 * @param {HTMLElement} title
 * @param {import("./selection.js").FileSelection} [chosen]
 */
function details(approval, title, chosen) {
  const { plugin, digest } = approval;
  return h(
    "div",
    "details",
    h("a", { class: "back narrow", href: "#/inbox" }, icon("back"), "Inbox"),
    title,
    facts("facts", [
      ["Plugin", plugin && [plugin, " ", h("code", { class: "muted", title: digest }, short(digest ?? ""))]],
      ["Run", runLink(approval.run_id)],
      ["Started by", approval.started_by],
      ["Asked", when(approval.asked)],
      ["Expires", when(approval.expires)],
    ]),
    note("warn", "info", h("strong", {}, "Why you are asked: "), h("bdi", {}, approval.reason)),
    approval.private &&
      approval.request &&
      note("bad", "lock", "This run has read private data. Check what would leave."),
    exhibit(approval, chosen),
  );
}

/**
 * @param {Approval} approval
 * @param {import("./selection.js").FileSelection} [chosen] Only for a review.
 */
function headline({ tool, action, request, changes = [] }, chosen) {
  if (chosen) return `This run wants to change ${counted(chosen.total, chosen.noun)}`;
  if (!tool) return "This run wants to go on";
  const wishes = {
    call: "run",
    continue: "go on",
    exec: "start a program",
    read: "read a file",
    write: `change ${counted(changes.length, "path")}`,
    http: `send a ${request?.method} request`,
  };
  return [h("code", {}, tool), ` wants to ${wishes[action]}`];
}

/** @param {Approval} approval */
function target({ path, argv, request, changes, args, tool, task }) {
  const text = request
    ? `${request.method} ${request.url}`
    : (path ?? argv?.join(" ") ?? changes?.map((it) => it.path).join(", "));
  return (text ?? (tool ? inline(args) : task)).slice(0, 200);
}
