// The form that takes a token.

import { fill, h } from "./lib/dom.js";
import { note } from "./lib/parts.js";
import { keep } from "./lib/token.js";

/** @param {() => void} entered @param {string} [problem] */
export function signIn(entered, problem) {
  const field = h("input", {
    type: "password",
    required: true,
    placeholder: "pdk_…",
    autocomplete: "current-password",
  });
  const stay = h("input", { type: "checkbox" });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    // People paste the whole link, or a line with space around it.
    const token = field.value.match(/pdk_\w+/)?.[0];
    if (!token) return signIn(entered, "That is not a token. A token starts with pdk_.");
    keep(token, stay.checked);
    entered();
  };
  const form = h(
    "form",
    { class: "card sign-in", submit },
    h("img", { src: "assets/icon.svg", alt: "", width: 44, height: 44 }),
    h("h1", {}, "Sign in to Paddock"),
    problem && h("div", { role: "alert" }, note("bad", "warning", problem)),
    h("label", "field", "Token", field),
    h("label", "check", stay, "Stay signed in on this device"),
    h("button", "primary", "Sign in"),
    h("p", "muted", "To get one, run this on the server:"),
    h("code", "muted", "paddock tokens create NAME --role approve"),
  );
  document.title = "Sign in · Paddock";
  fill(document.body, h("main", "alone", form));
  field.focus();
}
