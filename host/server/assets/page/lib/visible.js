// Shows the characters that would hide in a text or reorder it.

const HIDDEN_IN_NAME = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
const HIDDEN_IN_TEXT = new RegExp(`(?![\\n\\t])${HIDDEN_IN_NAME.source}`, "gu");

/** Persian, Indic scripts and emoji need one joiner or selector after a character of their own. */
const NEEDED = /(?<=[^\p{ASCII}\p{Default_Ignorable_Code_Point}]|\p{Emoji}\uFE0F)(?:\u200C|\u200D|\uFE0F)/uy;

/** Past this many marks in one text, the rest are spelt out without an element each. */
const MOST_MARKS = 200;

/** `text` as nodes, with a mark in place of each hidden character. @param {string} text */
export const visible = (text) => marked(text, HIDDEN_IN_TEXT);

/** The same for a name such as a path, where line feeds and tabs are marked too. @param {string} text */
export const visibleName = (text) => marked(text, HIDDEN_IN_NAME);

/**
 * @param {string} text
 * @param {RegExp} pattern
 * @returns {(Node | string)[]}
 */
function marked(text, pattern) {
  const nodes = [];
  let plain = "";
  let done = 0;
  for (const { 0: hidden, index } of text.matchAll(pattern)) {
    NEEDED.lastIndex = index;
    if (NEEDED.test(text)) continue;
    plain += text.slice(done, index);
    done = index + hidden.length;
    if (nodes.length < 2 * MOST_MARKS) {
      nodes.push(plain, mark(name(hidden)));
      plain = "";
    } else {
      plain += `‹${name(hidden)}›`;
    }
  }
  return [...nodes, plain + text.slice(done)];
}

/** @param {string} character */
function name(character) {
  const code = character.codePointAt(0) ?? 0;
  return character === "\r" ? "CR" : `U+${code.toString(16).toUpperCase().padStart(4, "0")}`;
}

/** @param {string} label */
function mark(label) {
  const node = document.createElement("mark");
  node.className = "hidden-character";
  node.title = "A character that would otherwise be invisible";
  node.textContent = label;
  return node;
}
