// What surrounds every screen: the tabs, who is signed in, and whether the server answers.

import { ApiError, explain } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { icon } from "./lib/icons.js";
import { forget } from "./lib/token.js";

/** @type {["inbox" | "runs" | "plugins" | "overview", string][]} */
const TABS = [
  ["inbox", "Inbox"],
  ["runs", "Runs"],
  ["plugins", "Plugins"],
  ["overview", "Overview"],
];

/** @param {Me} me */
export function shell(me) {
  const counter = h("span", "counter");
  const tabs = TABS.filter(([name]) => me.role !== "run" || name === "runs").map(([name, label]) =>
    h("a", { href: `#/${name}` }, icon(name), label, name === "inbox" && counter),
  );
  const line = h("span", { class: "line", role: "status" }, "Live");
  // It floats, so that it moves nothing when it comes and goes.
  const trouble = h("div", { class: "trouble", role: "alert" });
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
  fill(document.body, bar, trouble, main);
  document.title = "Paddock";

  const state = { streaming: true, problem: /** @type {unknown} */ (null) };
  const draw = () => {
    const offline = !state.streaming || (state.problem instanceof ApiError && state.problem.status === 0);
    const problem = state.problem ? explain(state.problem) : "";
    line.classList.toggle("down", offline);
    say(line, offline ? "Offline" : "Live");
    say(trouble, offline ? "Paddock does not answer, so this may be out of date. Trying again…" : problem);
  };

  return {
    /** @param {string} name @param {HTMLElement} node */
    show(name, node) {
      for (const tab of tabs) tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
      fill(main, node);
      main.ariaBusy = "true";
      main.scrollTo(0, 0);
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
    /** @param {number} waiting @param {boolean} [more] */
    count(waiting, more) {
      const figure = waiting > 0 ? `${waiting}${more ? "+" : ""}` : "";
      fill(counter, figure);
      document.title = figure ? `(${figure}) Paddock` : "Paddock";
    },
  };
}

/** A screen reader repeats a region that is filled again. @param {HTMLElement} region @param {string} text */
function say(region, text) {
  if (region.textContent !== text) fill(region, text);
}
