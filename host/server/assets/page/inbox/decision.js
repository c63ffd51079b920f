// The controls that answer one approval, and afterwards what became of it.
//
// Letters, spaces and Enter never answer, since a person may type them believing that a field has
// the focus. By keyboard it takes Ctrl+Enter, or Tab to a button.

import { explain, path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { note, runLink } from "../lib/parts.js";
import { visibleName } from "../lib/visible.js";

/** The second half of a double tap must not answer what the first half opened. */
const ARMING_MS = 400;

/**
 * @param {Approval} approval
 * @param {Me} me
 * @param {{ answered(news: Approval): void, next(): void }} inbox
 * @param {import("./selection.js").FileSelection} [chosen] Only for a review.
 */
export function decision({ id, scopes, private: isPrivate }, me, inbox, chosen) {
  const reason = h("input", {
    placeholder: chosen
      ? "A comment sends it back to the agent"
      : "Reason for denying, which the model is told",
    "aria-label": chosen ? "Comment for the agent" : "Reason for denying",
    autocomplete: "off",
    maxlength: 1000,
  });
  const remember = h(
    "select",
    { "aria-label": "How long the approval holds", change: explainScope },
    h("option", { value: "once" }, "Once"),
    h("option", { value: "run" }, "For this run"),
    h("option", { value: "always" }, "Always"),
  );
  const approve = h("button", "primary", icon("yes"), "Approve");
  const deny = h("button", "danger", icon("no"), "Deny");
  const remarks = h("div", { class: "remarks", role: "status" });
  const hint = h("span", { class: "remarks muted", role: "status" });
  const denial = h(
    "form",
    { class: "deny", submit: answer("deny", () => ({ reason: reason.value.trim() || undefined })) },
    reason,
    deny,
  );
  const approval = h(
    "form",
    {
      class: "approve",
      tabindex: -1,
      submit: answer("approve", () => ({ remember: remember.value, only: chosen?.only() })),
    },
    scopes.length > 0 && remember,
    approve,
  );
  const forms = [hint, denial, approval];
  const viewOnly = note(
    "plain",
    "lock",
    "This token can only look. To answer, sign in with an approve token.",
  );
  const node = h("footer", { class: "decision", keydown }, remarks, me.role === "approve" ? forms : viewOnly);
  let arming = 0;
  let sending = false;
  let settled = false;
  if (chosen) {
    const relabel = () => {
      const some = chosen.only();
      fill(approve, icon("yes"), some ? `Approve ${some.length} of ${chosen.total}` : "Approve");
      fill(deny, icon("no"), reason.value.trim() ? "Send back" : "Discard");
    };
    chosen.onChange(relabel);
    reason.addEventListener("input", relabel);
    relabel();
  }

  /** @param {boolean} ready */
  function enable(ready) {
    // Unlike `disabled`, this lets a button keep the focus.
    for (const button of [approve, deny]) button.ariaDisabled = String(!ready);
  }

  /** @param {string} verb @param {() => object} body */
  function answer(verb, body) {
    return async (/** @type {Event} */ event) => {
      event.preventDefault();
      if (sending || settled || approve.ariaDisabled === "true") return;
      sending = true;
      enable(false);
      try {
        inbox.answered(await post(path`approvals/${id}/${verb}`, body()));
      } catch (error) {
        if (!settled) fill(remarks, note("bad", "warning", explain(error)));
      }
      sending = false;
      enable(true);
    };
  }

  function explainScope() {
    const until = remember.value === "run" ? "Until this run ends" : "From now on";
    const even = isPrivate && ", even after private data was read";
    const covered = h("code", {}, scopes.join("; "));
    const remark = note(
      "warn",
      "info",
      until,
      ", this version of the plugin need not ask for: ",
      covered,
      even,
    );
    fill(remarks, remember.value !== "once" && remark);
  }

  /** @param {Event} event */
  function keydown(event) {
    if (!(event instanceof KeyboardEvent)) return;
    const { key, target } = event;
    const onButton = target instanceof HTMLButtonElement;
    // Whoever types on after an `a` did not mean it as a shortcut.
    const typesOn = key.length === 1 && (target === approval || (onButton && key !== " "));
    if (key === "Escape" || typesOn) node.parentElement?.querySelector("h2")?.focus();
    if (key !== "Enter" || event.isComposing || (onButton && !event.repeat)) return;
    event.preventDefault();
    if (event.repeat || settled) return;
    const form = target instanceof Element ? target.closest("form") : null;
    if (event.ctrlKey || event.metaKey) form?.requestSubmit();
    else fill(hint, `To ${form === denial ? "deny" : "approve"}, press Ctrl+Enter.`);
  }

  return {
    node,
    arm() {
      enable(false);
      clearTimeout(arming);
      arming = setTimeout(() => enable(true), ARMING_MS);
    },
    /** Moves the focus to where Ctrl+Enter gives that answer. @param {"approve" | "deny"} verb */
    aim: (verb) => (verb === "approve" ? approval : reason).focus(),
    /** @param {Approval} news */
    settle(news) {
      settled = true;
      const focused = node.contains(document.activeElement);
      const next = h("button", { click: inbox.next }, "Next waiting");
      const result = h("div", { class: "result", tabindex: -1 }, outcome(news));
      const text = reason.value.trim();
      const typing = document.activeElement === reason && !sending;
      // The field stays as it is, so that the rest of a sentence lands there too.
      const unsent = typing || (text !== "" && text !== (news.decided?.reason ?? ""));
      fill(remarks, unsent && note("plain", "info", "Your reason was not sent."));
      for (const control of [hint, deny, approval, viewOnly]) control.remove();
      if (!unsent) denial.remove();
      node.append(result, next);
      if (focused && !typing) (sending ? next : result).focus();
    },
  };
}

/** Its status, in the words of a review if it is one. @param {Approval} approval */
export function verdict({ status, decided, review }) {
  if (review && status === "denied") return decided?.reason?.trim() ? "sent back" : "discarded";
  return status === "approved" && decided?.only ? "approved in part" : status;
}

/** @param {Approval} approval */
function outcome(approval) {
  const { status, decided, review, run_id } = approval;
  const follow = [" ", runLink(run_id, "See the run")];
  if (status === "approved" && decided?.only) {
    const taken = h("code", {}, visibleName(decided.only.join(", ")));
    return note("good", "yes", `Approved in part by ${decided.by}: only `, taken, ".", follow);
  }
  if (status === "approved") return note("good", "yes", `Approved by ${decided?.by}.`, follow);
  if (status === "denied") {
    const isSentBack = verdict(approval) === "sent back";
    const verb = !review ? "Denied" : isSentBack ? "Sent back" : "Discarded";
    return note(
      isSentBack ? "plain" : "bad",
      isSentBack ? "back" : "no",
      `${verb} by ${decided?.by}`,
      decided?.reason ? [": ", h("q", {}, decided.reason)] : ".",
      follow,
    );
  }
  return note(
    "plain",
    "info",
    status === "expired" ? "Nobody answered in time." : "The run no longer asks this.",
    follow,
  );
}
