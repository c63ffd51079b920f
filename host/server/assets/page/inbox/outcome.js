// What became of an ask, of the person's own answer, and of the run.

import { path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital } from "../lib/format.js";
import { note, remark, runLink, words } from "../lib/parts.js";
import { visibleName } from "../lib/visible.js";

/** How a settled ask stands, in a word or two. Trouble comes before the answer. @param {Item} item */
export function verdict(item) {
  const { status, run, skill, attempt } = item;
  if (attempt?.result === "late") return "too late";
  if (skill?.error) return "not in use";
  if (status === "approved" && (run ?? item).notice) return "run is stuck";
  if (item.callError) return "call failed";
  if (status === "approved" && ["failed", "limit"].includes(run?.status ?? "")) return "run failed";
  return answered(item);
}

/** @param {Item} item */
function answered({ ask, status, decided }) {
  const isReview = ask.action !== "promote" && ask.review;
  if (isReview && status === "denied") return decided?.reason?.trim() ? "sent back" : "discarded";
  if (status === "moot") return "withdrawn";
  return status === "approved" && decided?.only ? "approved in part" : status;
}

/** What stays to be said of the person's own answer. @param {Item} item */
export function ownAnswer({ attempt, status, draft }) {
  const answer = attempt?.verb === "approve" ? "approval" : "denial";
  if (attempt?.result === "late") {
    const cause = status === "waiting" && [" ", words(capital(attempt.error ?? ""))];
    return note("bad", "warning", h("strong", {}, `Your ${answer} came too late, and did not count.`), cause);
  }
  const list = h("a", { href: "#/remembered" }, "Remembered");
  if (attempt?.result === "unsure") {
    return note(
      "warn",
      "warning",
      "It had already been settled, perhaps by your first try. If that was for a run or for always, see ",
      list,
      ".",
    );
  }
  if (attempt?.result === "counted" && attempt.verb === "approve" && draft.remember !== "once") {
    return note(
      "warn",
      "remembered",
      `Your approval holds ${draft.remember === "run" ? "for this run" : "always"}. See `,
      list,
      ".",
    );
  }
  if (status !== "waiting") return null;
  if (attempt?.result === "unanswered")
    return remark("bad", `Paddock has not confirmed your ${answer}. Give it again.`);
  return attempt?.result === "refused" && remark("bad", `Your ${answer} did not count: ${attempt.error}`);
}

/** Who settled it, and how. @param {Item} item */
export function settlement(item) {
  const { ask, status, decided } = item;
  if (status === "expired") return note("plain", "info", "Nobody answered in time.");
  if (!decided && ask.action === "promote") {
    return note(
      "plain",
      "info",
      "It no longer waits: it was answered elsewhere, it expired, or the skill has changed.",
    );
  }
  if (!decided) return note("plain", "info", "The run no longer asks this.");
  const more = decided.only
    ? [": only ", h("code", {}, visibleName(decided.only.join(", "))), "."]
    : decided.reason
      ? [": ", h("q", {}, decided.reason)]
      : ".";
  return note(
    "plain",
    status === "approved" ? "yes" : "no",
    `${capital(answered(item))} by ${decided.by}`,
    more,
  );
}

/** What has happened since. Only what went well is green. @param {Item} item */
export const aftermath = (item) =>
  [
    item.callError && note("bad", "warning", h("strong", {}, "The call failed: "), words(item.callError)),
    item.run?.warnings.map((warning) => remark("warn", warning)),
    progress(item),
  ].flat();

/** @param {Item} item */
function progress({ ask, run, skill, status, callError }) {
  if (skill?.error) return remark("bad", `The skill is not in use: ${skill.error}`);
  if (skill?.path)
    return note(
      "good",
      "yes",
      "The skill is now at ",
      h("code", {}, skill.path),
      ". If a release is active, runs get it with the next one.",
    );
  if (!run) return null;
  const link = [" ", runLink(run.run_id, "See the run")];
  const next = run.approvals.find((id) => id !== ask.id);
  if (run.notice)
    return note("warn", "warning", h("strong", {}, "The run is stuck: "), words(run.notice), ".", link);
  if (run.error)
    return note("bad", "warning", h("strong", {}, "The run has stopped: "), words(run.error), link);
  if (run.status === "finished")
    return note(
      status === "approved" && !callError ? "good" : "plain",
      "runs",
      "The run has finished.",
      link,
    );
  if (run.status === "cancelled") return note("plain", "runs", "The run was cancelled.", link);
  if (run.status === "running") return note("busy", "runs", "The run is going on.", link);
  if (!next) return note("warn", "runs", "The run has not gone on yet. It waits for a worker.", link);
  return note(
    "warn",
    "inbox",
    "The run waits for ",
    h("a", { href: path`#/inbox/${next}` }, "another answer"),
    ".",
    link,
  );
}
