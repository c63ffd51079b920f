// The controls that answer one ask, and afterwards what became of it.
//
// Letters, spaces and Enter never answer, since a person may type them believing that a field has
// the focus. By keyboard it takes Ctrl+Enter, or Tab to a button.

import { armed, isReady } from "../lib/arming.js";
import { fill, h, say, slot } from "../lib/dom.js";
import { icon } from "../lib/icons.js";
import { note } from "../lib/parts.js";
import { covered } from "../lib/scope.js";
import { waits } from "./model.js";
import { aftermath, ownAnswer, settlement } from "./outcome.js";

/**
 * @param {Item} item
 * @param {Me} me
 * @param {object} around
 * @param {import("./model.js").Inbox} around.model
 * @param {() => void} around.next
 * @param {HTMLElement} around.title Where the focus goes when it leaves the controls.
 * @param {import("./selection.js").FileSelection | undefined} around.chosen Only for a review.
 */
export function decision(item, me, { model, next, title, chosen }) {
  const { ask, draft } = item;
  const reason = h("input", {
    placeholder: chosen
      ? "A comment sends it back to the agent"
      : "Reason for denying, which the model is told",
    "aria-label": chosen ? "Comment for the agent" : "Reason for denying",
    autocomplete: "off",
    maxlength: 1000,
    value: draft.reason,
    hidden: ask.action === "promote",
    input: edited,
  });
  const remember = h(
    "select",
    {
      "aria-label": "How long the approval holds",
      hidden: ask.action === "promote" || ask.scopes.length === 0,
      change: edited,
    },
    h("option", { value: "once" }, "Once"),
    h("option", { value: "run" }, "For this run"),
    h("option", { value: "always" }, "Always"),
  );
  remember.value = draft.remember;
  const [yes, no] = [h("span"), h("span")];
  const approve = armed(h("button", "primary", icon("yes"), yes));
  const deny = armed(h("button", "danger", icon("no"), no));
  const onward = armed(h("button", { click: next }));
  const denial = form("deny", () => ({ reason: draft.reason.trim() || undefined }), reason, deny);
  const approval = form(
    "approve",
    () => ({ remember: draft.remember, only: chosen?.only() }),
    remember,
    approve,
  );
  const hint = h("span", { class: "remarks muted", role: "status" });
  const viewOnly = note(
    "plain",
    "lock",
    "This token can only look. To answer, sign in with an approve token.",
  );
  const own = slot(() => ownAnswer(item));
  const scope = slot((/** @type {string} */ span) => span !== "once" && reach(ask, span));
  const settled = slot(
    (/** @type {{ isUnsent: boolean } | null} */ state) =>
      state && [
        state.isUnsent && note("plain", "info", "Your reason was not sent."),
        settlement(item),
        aftermath(item),
      ],
  );
  const remarks = h(
    "div",
    { class: "remarks stack", role: "status", tabindex: -1 },
    own.node,
    scope.node,
    settled.node,
  );
  const node = h("footer", { class: "decision", keydown }, remarks, hint, denial, approval, viewOnly, onward);
  let wasOpen = waits(item);

  /** @param {"approve" | "deny"} verb @param {() => object} body @param {HTMLElement} field @param {HTMLButtonElement} button */
  function form(verb, body, field, button) {
    const submit = (/** @type {Event} */ event) => {
      event.preventDefault();
      if (isReady(button)) model.answer(item, verb, body());
    };
    return h("form", { class: verb, tabindex: -1, submit }, field, button);
  }

  function edited() {
    draft.reason = reason.value;
    // What was sent must stay what is shown.
    if (item.attempt?.result === "sending") remember.value = draft.remember;
    draft.remember = remember.value;
    show();
  }

  function show() {
    const { status, attempt, run, callError, skill, decided } = item;
    const [isOpen, hadFocus] = [waits(item), node.contains(document.activeElement)];
    const canAnswer = isOpen && me.role === "approve";
    // The field stays as it is, so that the rest of a sentence lands there too.
    const isTyping = document.activeElement === reason && !attempt;
    const isUnsent = !isOpen && (isTyping || ![decided?.reason, ""].includes(draft.reason.trim()));
    const some = chosen?.only();
    say(yes, some ? `Approve ${some.length} of ${chosen?.total}` : "Approve");
    say(no, !chosen ? "Deny" : draft.reason.trim() ? "Send back" : "Discard");
    say(onward, model.nextWaiting(item) ? "Next waiting" : "Done");
    approval.hidden = deny.hidden = hint.hidden = !canAnswer;
    denial.hidden = !canAnswer && !isUnsent;
    viewOnly.hidden = canAnswer || !isOpen;
    onward.hidden = isOpen;
    node.ariaBusy = attempt?.result === "sending" ? "true" : null;
    own.show({ attempt, status });
    scope.show(canAnswer ? draft.remember : "once");
    settled.show(isOpen ? null : Object.assign({ isUnsent }, { status, run, callError, skill }));
    if (wasOpen && !isOpen) {
      onward.arm();
      if (hadFocus && !isTyping) (attempt?.result === "counted" ? onward : remarks).focus();
    }
    wasOpen = isOpen;
  }

  /** @param {Event} event */
  function keydown(event) {
    if (!(event instanceof KeyboardEvent)) return;
    const { key, target } = event;
    const onButton = target instanceof HTMLButtonElement || target instanceof HTMLAnchorElement;
    // Whoever types on after an `a` did not mean it as a shortcut.
    const typesOn = key.length === 1 && (target instanceof HTMLFormElement || (onButton && key !== " "));
    // In the list, an `a` would jump to Always.
    const jumps = target === remember && key.length === 1 && key !== " " && !event.ctrlKey && !event.metaKey;
    if (jumps) event.preventDefault();
    if (key === "Escape" || typesOn || jumps) title.focus();
    if (key !== "Enter" || event.isComposing || (onButton && !event.repeat)) return;
    event.preventDefault();
    const form = target instanceof Element ? target.closest("form") : null;
    if (event.repeat || !waits(item) || !form) return;
    if (event.ctrlKey || event.metaKey) form.requestSubmit();
    else fill(hint, `To ${form === denial ? "deny" : "approve"}, press Ctrl+Enter.`);
  }

  return {
    node,
    show,
    /** Moves the focus to where Ctrl+Enter gives that answer. @param {"approve" | "deny"} verb */
    aim: (verb) => (verb === "approve" ? approval : reason.hidden ? denial : reason).focus(),
  };
}

/** @param {Approval | Promotion} ask @param {string} span */
function reach(ask, span) {
  if (ask.action === "promote") return null;
  const until = span === "run" ? "Until this run ends" : "From now on, in every run";
  const undo = h("p", {}, "You can take it back under ", h("a", { href: "#/remembered" }, "Remembered"), ".");
  return note(
    "warn",
    "info",
    h("p", {}, `${until}, the plugin `, h("code", {}, ask.plugin), " need not ask for:"),
    covered(ask),
    undo,
  );
}
