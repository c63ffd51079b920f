// The form that starts a run.

import { explain, path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { note } from "../lib/parts.js";

export function starter() {
  const task = h("textarea", {
    required: true,
    rows: 2,
    placeholder: "What should the agent do?",
    "aria-label": "Task",
  });
  const session = h("input", {
    placeholder: "Session (optional)",
    "aria-label": "Session",
    autocomplete: "off",
  });
  const button = h("button", "primary", "Start run");
  const problem = h("div", { class: "remarks", role: "alert" });
  // It changes with the form, so that sending the same form again starts no second run.
  let key = "";
  const input = () => {
    key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  };
  const submit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    button.disabled = true;
    try {
      const body = { task: task.value, session: session.value.trim() || undefined };
      /** @type {Run} */
      const run = await post("runs", body, { "Idempotency-Key": key });
      location.hash = path`#/runs/${run.run_id}`;
    } catch (error) {
      fill(problem, note("bad", "warning", explain(error)));
    }
    button.disabled = false;
  };
  input();
  return h("form", { class: "card starter", input, submit }, task, session, button, problem);
}
