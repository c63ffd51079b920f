// Exactly what a yes would cover: the arguments, the request or the diff.

import { h } from "../lib/dom.js";
import { block } from "../lib/json.js";
import { folded, prose, subsection } from "../lib/parts.js";
import { fileList } from "./changes.js";
import { diff } from "./diff.js";

/** @param {Approval} approval @param {import("./selection.js").FileSelection} [selection] */
export function exhibit({ request, files, path, argv, args, tool, task }, selection) {
  const effect =
    (request && subsection("Request", message(request))) ||
    (files &&
      subsection("Changes", (selection || files.length > 1) && fileList(files, selection), diff(files))) ||
    (argv && subsection("Program and its arguments", block(argv))) ||
    (path && subsection("File", h("pre", "code", path)));
  const given = effect
    ? folded("aside", "Arguments of the call", () => block(args))
    : subsection("Arguments", block(args));
  return [effect, tool && given, subsection("The run's task", h("blockquote", {}, prose(task)))];
}

/** @param {NonNullable<Approval["request"]>} request */
function message({ method, url, headers, body, binary }) {
  return h(
    "div",
    "panel",
    h("pre", "code start", h("b", {}, method), " ", url),
    headers.length > 0 &&
      h(
        "pre",
        "code",
        headers.map(([name, value]) => h("div", {}, h("span", "key", name), ": ", value)),
      ),
    binary && h("p", "caption", "The body is not text. It is shown in base64."),
    body && h("pre", "code", body),
  );
}
