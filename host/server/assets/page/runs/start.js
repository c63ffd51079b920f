// The form that starts a run, or the next turn of a conversation.

import { explain, path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { remark } from "../lib/parts.js";

/** What was typed and not sent, by its conversation. It outlives a visit to another screen. @type {Map<string, string>} */
const drafts = new Map();

const random = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(2)), (part) => part.toString(36)).join("");

/** @param {Me} me @param {string} [conversation] The session to go on with. */
export function starter(me, conversation = "") {
  const task = h("textarea", {
    required: true,
    rows: 2,
    placeholder: conversation ? "Say more" : "What should the agent do?",
    "aria-label": conversation ? "Reply" : "Task",
    keydown,
  });
  task.value = drafts.get(conversation) ?? "";
  const named = h("input", {
    placeholder: "Name of the conversation (optional)",
    "aria-label": "Conversation",
    autocomplete: "off",
    hidden: Boolean(conversation) || !me.has_sessions,
  });
  const button = h("button", "primary", conversation ? "Send" : "Start run");
  const problem = h("div", { class: "remarks", role: "alert" });
  const form = h("form", { class: "card starter", input, submit }, task, named, button, problem);
  // It changes with the form, so that sending the same form again starts no second run.
  let key = random();

  function input() {
    key = random();
    drafts.set(conversation, task.value);
    fill(problem);
  }

  /** @param {Event} event */
  function keydown(event) {
    const sends = event instanceof KeyboardEvent && event.key === "Enter" && (event.ctrlKey || event.metaKey);
    if (sends && !button.disabled) form.requestSubmit();
  }

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    button.disabled = true;
    try {
      const session = me.has_sessions ? conversation || named.value.trim() || `page-${key}` : undefined;
      /** @type {Run} */
      const run = await post("runs", { task: task.value, session }, { "Idempotency-Key": key });
      drafts.delete(conversation);
      location.hash = path`#/runs/${run.run_id}`;
    } catch (error) {
      fill(problem, remark("bad", `It was not started: ${explain(error)}`));
    }
    button.disabled = false;
  }

  return form;
}
