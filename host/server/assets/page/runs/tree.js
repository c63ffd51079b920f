// The stages or subtasks of a run, each with the child runs that did and checked it.

import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { badge, runLink, section, words } from "../lib/parts.js";

/** @param {Route} route */
export function tree({ workflow, jobs, children }) {
  const own = children.filter((it) => it.job === null);
  const planners = own.filter((it) => it.title === "plan");
  const branches = [
    ...planners.map(child),
    ...jobs.map((it) =>
      job(
        it,
        children.filter((run) => run.job === it.id),
      ),
    ),
    ...own.filter((it) => !planners.includes(it)).map(child),
  ];
  return section(workflow ? `Workflow ${workflow}` : "Plan", h("ul", "card tree", branches));
}

/** @param {Route["jobs"][number]} job @param {Child[]} children */
function job({ id, instruction, after, status, reason }, children) {
  return h(
    "li",
    {},
    h(
      "div",
      "branch",
      h("strong", {}, id),
      badge(status),
      after.length > 0 && h("span", "muted", `after ${after.join(", ")}`),
    ),
    h("p", { class: "clip muted", dir: "auto" }, instruction),
    reason && h("p", "refused", status === "blocked" ? `Blocked by ${reason}` : words(reason)),
    h("ul", {}, children.map(child)),
  );
}

/** @param {Child} run */
function child({ run_id, title, status, steps, calls, estimated_tokens, verdict }) {
  const totals = [
    counted(steps.length, "step"),
    counted(calls.length, "call"),
    counted(estimated_tokens, "token"),
  ];
  const fault =
    verdict && typeof verdict === "object" && ("rejected" in verdict ? verdict.rejected : verdict.failed);
  return h(
    "li",
    {},
    h("div", "branch", runLink(run_id, title), badge(status), h("span", "muted", totals.join(" · "))),
    fault && h("p", "refused", "Not accepted: ", words(fault)),
    verdict === "withdrawn" && h("p", "muted", "Set aside when the run was resumed."),
  );
}
