// One run: how it stands, and all that it did.

import { explain, get, path, post } from "../lib/api.js";
import { armed } from "../lib/arming.js";
import { fill, h, keyed, slot } from "../lib/dom.js";
import { capital, cost, duration, number, short } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, facts, folded, note, prose, remark, runLink, section, when, words } from "../lib/parts.js";
import { answer } from "./answer.js";
import { calls } from "./call.js";
import { chart } from "./chart.js";
import { conversation } from "./conversation.js";
import { lastList } from "./list.js";
import { showRequest } from "./request.js";
import { step } from "./step.js";
import { story } from "./story.js";
import { tree } from "./tree.js";

const MOST_IN_TITLE = 160;

/** @type {Record<string, string>} */
const PHASES = {
  thinking: "the model is writing",
  acting: "a tool is working",
  waiting: "a person is asked",
};

/** @param {Me} me @param {string} id @returns {View} */
export function run(me, id) {
  const inspect = (/** @type {number} */ number) => showRequest(node, id, number);
  const title = h("h1", { tabindex: -1, dir: "auto" }, "Run");
  const task = h("div", "slot");
  const problem = h("div", { class: "remarks", role: "alert" });
  const cancel = slot((/** @type {boolean} */ can) => can && control("cancel", "danger", "Cancel run"));
  // Far from Cancel, so that it never comes up under the pointer.
  const resume = slot((/** @type {boolean} */ can) => can && h("p", {}, control("resume", "", "Resume")));
  const [figures, notes] = [slot(summary), slot(remarks)];
  const [talk, reply] = [conversation(me), answer(id)];
  const family = slot((/** @type {Route | null} */ route) => route && tree(route));
  const context = slot((/** @type {Bar[]} */ bars) => bars.length > 0 && chart(bars, inspect));
  const steps = h("ol", "timeline");
  const showSteps = keyed(
    steps,
    (/** @type {ToldStep} */ told) => told.number,
    () => step(inspect),
  );
  const others = calls();
  const [timeline, asides] = [section("Timeline", steps), section("Calls without a step", others.node)];
  const memory = slot(olderSteps);
  const node = h(
    "div",
    "screen",
    h("a", { class: "back", href: lastList }, icon("back"), "Runs"),
    talk.before,
    h("header", "heading long", title, cancel.node),
    [task, problem, figures.node, notes.node, resume.node, reply.node, talk.after],
    [family.node, timeline, asides, context.node, memory.node],
  );
  timeline.hidden = asides.hidden = true;
  /** @type {string | undefined} */
  let status;

  /** @param {string} verb @param {string} kind @param {string} label */
  function control(verb, kind, label) {
    const click = async () => {
      button.arm();
      const error = await post(path`runs/${id}/${verb}`).then(() => null, explain);
      fill(problem, error && remark("bad", error)).dispatchEvent(new Event("stale", { bubbles: true }));
    };
    const button = armed(h("button", { class: kind, click }, label));
    return button;
  }

  /** A child's task is a whole prompt, so its part in the tree names it. @param {Timeline} told */
  function name(told) {
    const firstLine = told.task.trim().split("\n", 1).join().slice(0, MOST_IN_TITLE).toWellFormed();
    const isWhole = !told.title && firstLine === told.task.trim();
    fill(title, told.title ? capital(told.title) : isWhole ? firstLine : `${firstLine}…`);
    fill(
      task,
      !isWhole && folded("aside", told.title ? "Its instructions" : "The whole task", () => prose(told.task)),
    );
  }

  async function refresh() {
    /** @type {[Run, Timeline]} */
    const [served, told] = await Promise.all([get(path`runs/${id}`), get(path`runs/${id}/timeline`)]);
    const { steps: all, others: loose } = story(told);
    const isOver = ["finished", "limit", "failed", "cancelled"].includes(told.status);
    if (status === undefined) name(told);
    // What could not be done to it was said of its former state.
    if (status !== told.status) fill(problem);
    status = told.status;
    cancel.show(me.role !== "read" && served.can_cancel);
    resume.show(me.role !== "read" && served.can_resume);
    const { steps: _, calls: __, host_calls, asks, route, ...head } = told;
    figures.show({
      ...head,
      started_by: served.started_by,
      isEstimate: all.some((it) => it.size?.isEstimate),
    });
    const waitsFor = told.status === "waiting" ? told.approvals : [];
    notes.show({
      error: told.error,
      notice: served.notice,
      warnings: told.warnings,
      marks: told.marks,
      waitsFor,
      canSee: me.role !== "run",
    });
    reply.show(told.final_answer, !isOver && !told.parent);
    family.show(route);
    context.show(
      all.flatMap(({ number, size, left_out }) =>
        size ? { ...size, number, isCut: left_out.length > 0 } : [],
      ),
    );
    showSteps(all);
    others.show(loose);
    memory.show(told.summary);
    timeline.hidden = all.length === 0;
    asides.hidden = loose.length === 0;
    if (!told.parent) await talk.refresh(served, isOver);
  }

  return { node, refresh, close: reply.close };
}

/** @param {Omit<Timeline, "steps" | "calls" | "host_calls" | "asks" | "route"> & { started_by: string | null, isEstimate: boolean }} run */
function summary(run) {
  const phase = run.status === "running" && PHASES[run.phase];
  return facts("facts", [
    ["Status", [badge(run.status), phase && ` ${phase}`]],
    ["Run", h("code", {}, run.run_id)],
    ["Part of", run.parent && runLink(run.parent, h("bdi", {}, run.parent_task?.slice(0, 60)))],
    ["Session", run.session],
    ["Started", [when(run.started), run.started_by && ` by ${run.started_by}`]],
    ["Worked", run.duration_ms > 0 && duration(run.duration_ms)],
    ["Tokens", `${run.isEstimate ? "about " : ""}${number(run.estimated_tokens)}`],
    ["Cost", run.cost !== null && cost(run.cost)],
    ["Release", run.release && h("code", {}, short(run.release))],
  ]);
}

/** @param {Pick<Timeline, "error" | "warnings" | "marks"> & { notice: string | null, waitsFor: string[], canSee: boolean }} run */
function remarks({ error, notice, warnings, marks, waitsFor, canSee }) {
  const link = (/** @type {string} */ id) =>
    canSee && h("a", { href: path`#/inbox/${id}` }, "Review the request");
  const mark = (/** @type {string} */ name, /** @type {string | undefined} */ cause) =>
    cause && note("plain", "lock", `This run counts as ${name}, because it has `, words(cause), ".");
  return [
    waitsFor.map((id) => note("warn", "inbox", "It waits for a person. ", link(id))),
    error && remark("bad", error),
    [notice, ...warnings].map((text) => text && remark("warn", text)),
    mark("private", marks.private),
    mark("untrusted", marks.untrusted),
  ];
}

/** @param {Timeline["summary"]} summary */
function olderSteps(summary) {
  if (!summary) return null;
  const list = (/** @type {string[]} */ items) => items.length > 0 && items.map((item) => h("p", {}, item));
  const fields = facts("card touched", [
    ["Done", list(summary.done)],
    ["To do", list(summary.to_do)],
    ["Conclusions", list(summary.conclusions)],
    ["Uncertain", list(summary.uncertain)],
  ]);
  return section("Summary of older steps", fields);
}
