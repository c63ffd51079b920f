// All that a remembered yes covers, in words.

import { h } from "./dom.js";
import { words } from "./parts.js";

/** @type {Record<string, string>} */
const REACH = {
  write: "That means creating, changing, moving and deleting any file there, in subfolders too.",
  http: "That means any query, headers and body, to this path and all below it.",
  exec: "The program can reach the plugin's files and hosts.",
  call: "Whatever is in the arguments goes to its server.",
};

/** @param {{ action: string, scopes: string[], private: boolean }} answer */
export function covered({ action, scopes, private: isPrivate }) {
  const asksStill = [
    "when a rule says so",
    action === "write" && "for an AGENTS.md",
    !isPrivate && "in a run that has read private data",
  ].filter(Boolean);
  return [
    h(
      "ul",
      "scopes",
      scopes.map((scope) => h("li", {}, h("strong", {}, words(scope)))),
    ),
    h(
      "p",
      {},
      REACH[action],
      ` It holds even in a run that has read untrusted text${isPrivate ? " or private data" : ""}.`,
    ),
    h("p", {}, `It still asks ${asksStill.join(", ")}, and once the plugin has changed.`),
  ];
}
