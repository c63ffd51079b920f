// What surrounds every screen: the tabs, who is signed in, and whether the server can work.

import { explain, hasStatus } from "./lib/api.js";
import { fill, h, say, slot } from "./lib/dom.js";
import { capital } from "./lib/format.js";
import { icon } from "./lib/icons.js";
import { note, words } from "./lib/parts.js";
import { forget } from "./lib/token.js";

/** @type {["inbox" | "runs" | "remembered" | "plugins" | "overview", string][]} */
const TABS = [
  ["inbox", "Inbox"],
  ["runs", "Runs"],
  ["remembered", "Remembered"],
  ["plugins", "Plugins"],
  ["overview", "Overview"],
];

/** @param {Me} me @param {string} [remark] About how they were signed in. */
export function shell(me, remark) {
  const counter = h("span", "counter");
  const tabs = TABS.filter(([name]) => me.role !== "run" || name === "runs").map(([name, label]) =>
    h("a", { href: `#/${name}` }, icon(name), label, name === "inbox" && counter),
  );
  const line = h("span", { class: "line", role: "status" }, "Live");
  // It floats, so that it moves nothing when it comes and goes.
  const trouble = slot((/** @type {string} */ text) => text && h("div", "trouble", words(capital(text))));
  const banner = slot(outOfOrder);
  const alerts = h(
    "div",
    { class: "alerts", role: "alert" },
    trouble.node,
    banner.node,
    remark && passing(remark),
  );
  const main = h("main");
  const leave = () => {
    forget();
    location.reload();
  };
  const bar = h(
    "header",
    "bar",
    h("a", { class: "brand", href: "#/" }, h("img", { src: "assets/icon.svg", alt: "" }), "Paddock"),
    me.project && h("span", "project", me.project),
    h("nav", { "aria-label": "Screens" }, tabs),
    line,
    h("span", "who", me.name, h("span", "badge plain", me.role)),
    h("button", { class: "quiet", "aria-label": "Sign out", title: "Sign out", click: leave }, icon("leave")),
  );
  fill(document.body, bar, alerts, main);
  document.title = "Paddock";

  const state = {
    streaming: true,
    problem: /** @type {unknown} */ (null),
    status: "",
  };
  const draw = () => {
    const offline = !state.streaming || hasStatus(state.problem, 0);
    const problem = state.problem ? explain(state.problem) : "";
    line.classList.toggle("down", offline);
    say(line, offline ? "Offline" : "Live");
    trouble.show(offline ? "Paddock does not answer, so this may be out of date. Trying again…" : problem);
  };

  return {
    /** @param {string} name @param {HTMLElement} node */
    show(name, node) {
      for (const tab of tabs) tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
      fill(main, node);
      main.ariaBusy = "true";
      main.scrollTo(0, 0);
      state.problem = null;
      draw();
      node.querySelector("h1")?.focus();
    },
    /** How the latest refresh went. @param {unknown} problem */
    report(problem) {
      main.ariaBusy = null;
      state.problem = problem;
      draw();
    },
    /** @param {boolean} up */
    connected(up) {
      state.streaming = up;
      draw();
    },
    /** Says whether it is news. @param {ServerStatus} status */
    showStatus(status) {
      const isNews = JSON.stringify(status) !== state.status;
      state.status = JSON.stringify(status);
      banner.show(status);
      return isNews;
    },
    /** @param {{ waiting: number, more: boolean }} tally */
    count({ waiting, more }) {
      const figure = waiting > 0 ? `${waiting}${more ? "+" : ""}` : "";
      fill(counter, figure);
      document.title = figure ? `(${figure}) Paddock` : "Paddock";
    },
  };
}

/** @param {ServerStatus} status */
function outOfOrder({ problem, stuck }) {
  if (!problem) return stuck && note("warn", "warning", words(stuck));
  return note(
    "bad",
    "warning",
    h("strong", {}, "No run can start or go on until this is fixed. "),
    words(capital(problem)),
  );
}

/** A note that stays until it is closed. @param {string} text */
function passing(text) {
  const node = note("warn", "info", text);
  node.append(h("button", { class: "quiet", "aria-label": "Close", click: () => node.remove() }, icon("no")));
  return node;
}
