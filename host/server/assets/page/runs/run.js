// One run: how it stands, and all that it did.

import { explain, get, path, post } from "../lib/api.js";
import { fill, h, listing, slot } from "../lib/dom.js";
import { cost, duration, number, short } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { badge, facts, note, runLink, section, when } from "../lib/parts.js";
import { call } from "./call.js";
import { chart } from "./chart.js";
import { showRequest } from "./request.js";
import { step } from "./step.js";
import { tree } from "./tree.js";

/** @param {Me} me @param {string} id @returns {View} */
export function run(me, id) {
  const title = h("h1", { tabindex: -1, dir: "auto" });
  const problem = h("div", { class: "remarks", role: "alert" });
  const controls = slot((/** @type {string[]} */ verbs) => verbs.map(control));
  const overview = slot(summary);
  const family = slot((/** @type {Route | null} */ route) => route && tree(route));
  const context = slot((/** @type {Step[]} */ steps) => steps.length > 0 && chart(steps, inspect));
  const steps = h("ol", "timeline");
  const timelineSection = section("Timeline", steps);
  const others = h("div", "stack");
  const asides = section("Calls without a step", others);
  const memory = slot(remembered);
  const showSteps = listing(steps, (/** @type {Parameters<typeof step>[0]} */ told) => step(told, inspect));
  const showOthers = listing(others, call);
  const node = h(
    "div",
    "screen",
    h("a", { class: "back", href: "#/runs" }, icon("back"), "Runs"),
    h("header", "heading long", title, controls.node),
    [problem, overview.node, family.node, context.node, timelineSection, asides, memory.node],
  );
  timelineSection.hidden = asides.hidden = true;

  /** @param {number} number */
  function inspect(number) {
    showRequest(node, id, number);
  }

  /** @param {string} verb */
  function control(verb) {
    const click = () =>
      post(path`runs/${id}/${verb}`).then(
        () => fill(problem).dispatchEvent(new Event("stale", { bubbles: true })),
        (error) => fill(problem, note("bad", "warning", explain(error))),
      );
    return h(
      "button",
      { class: verb === "cancel" && "danger", click },
      verb === "cancel" ? "Cancel run" : "Resume",
    );
  }

  async function refresh() {
    /** @type {[Run, Timeline]} */
    const [served, timeline] = await Promise.all([get(path`runs/${id}`), get(path`runs/${id}/timeline`)]);
    const { steps: all, calls, host_calls, asks, route, summary: kept, ...rest } = timeline;
    const told = new Map(
      [...calls, ...host_calls].map((it) => [
        it.id,
        { ...it, asks: asks.filter((ask) => ask.call === it.id) },
      ]),
    );
    const loose = (all.length > 0 ? host_calls : [...calls, ...host_calls]).flatMap(
      (it) => told.get(it.id) ?? [],
    );
    if (!title.hasChildNodes()) fill(title, timeline.task);
    controls.show(me.role === "read" || timeline.parent ? [] : verbsFor(served.status));
    overview.show({ ...rest, ...served, answers: me.role !== "run" });
    family.show(route);
    context.show(all);
    showSteps(
      all.map((it, index) => ({
        ...it,
        number: index + 1,
        made: it.calls.flatMap((id) => told.get(id) ?? []),
      })),
    );
    showOthers(loose);
    memory.show(kept);
    timelineSection.hidden = all.length === 0;
    asides.hidden = loose.length === 0;
  }

  return { node, refresh };
}

/** @param {string} status */
function verbsFor(status) {
  if (["queued", "running", "waiting"].includes(status)) return ["cancel"];
  return status === "finished" ? [] : ["resume"];
}

/** @param {Run & Omit<Timeline, "steps" | "calls" | "host_calls" | "asks" | "route" | "summary"> & { answers: boolean }} run */
function summary(run) {
  const waitsFor = (/** @type {string} */ id) =>
    note(
      "warn",
      "inbox",
      "It waits for a person. ",
      run.answers && h("a", { href: path`#/inbox/${id}` }, "Review the request"),
    );
  return [
    facts("facts", [
      ["Status", [badge(run.status), run.status === "running" && ` ${run.phase}`]],
      ["Run", h("code", {}, run.run_id)],
      ["Part of", run.parent && runLink(run.parent)],
      ["Session", run.session],
      ["Started", [when(run.started), run.started_by && ` by ${run.started_by}`]],
      ["Worked", duration(run.duration_ms)],
      ["Tokens", number(run.estimated_tokens)],
      ["Cost", run.cost !== null && cost(run.cost)],
      ["Release", run.release && h("code", {}, short(run.release))],
    ]),
    run.status === "waiting" && run.approvals.map(waitsFor),
    run.error && note("bad", "warning", run.error),
    [run.notice, ...run.warnings, ...run.retries].map((text) => text && note("warn", "warning", text)),
    run.marks.private &&
      note("plain", "lock", `This run counts as private, because it has ${run.marks.private}.`),
    run.marks.untrusted &&
      note("plain", "info", `This run counts as untrusted, because it has ${run.marks.untrusted}.`),
    run.final_answer && section("Answer", h("div", { class: "card prose", dir: "auto" }, run.final_answer)),
  ];
}

/** @param {Timeline["summary"]} summary */
function remembered(summary) {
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
