//! Reads one bracketed value as models write it: JSON with comments, trailing commas, single
//! quotes or raw line breaks, and Python's literals and keyword arguments. It adds nothing that is
//! missing.

use serde_json::Value;

use super::pattern;

/// The JSON5 parser recurses without a limit of its own.
const MAX_DEPTH: usize = 64;

pub(super) struct Scanned {
    /// The bytes that were read.
    pub length: usize,
    pub value: Result<Value, Flaw>,
}

pub(super) enum Flaw {
    Unclosed,
    Invalid(String),
}

/// `text` starts with `{`, `[`, or the `(` of keyword arguments. It is read once, left to right.
pub(super) fn scan(text: &str) -> Scanned {
    let mut json5 = String::new();
    let (mut rest, mut depth, mut last) = (text, 0, '(');
    while let Some(first) = rest.chars().next() {
        let length = match first {
            // Elsewhere, a single quote is an apostrophe.
            '"' | '\'' if first == '"' || "{[(,:=".contains(last) => {
                let Some(length) = quoted(rest, first, &mut json5) else { break };
                length
            }
            '/' | '#' if first == '#' || rest.starts_with("//") => {
                rest.find('\n').unwrap_or(rest.len())
            }
            '/' if rest.starts_with("/*") => rest.find("*/").map_or(rest.len(), |end| end + 2),
            _ if first.is_alphabetic() => word(rest, &mut json5),
            _ => {
                depth =
                    depth + usize::from("{[(".contains(first)) - usize::from("}])".contains(first));
                json5.push(match first {
                    '(' => '{',
                    ')' => '}',
                    '=' => ':',
                    other => other,
                });
                first.len_utf8()
            }
        };
        rest = &rest[length..];
        if !first.is_whitespace() && !"/#".contains(first) {
            last = first;
        }
        if depth > MAX_DEPTH {
            let flaw = Flaw::Invalid(format!("more than {MAX_DEPTH} levels"));
            return Scanned { length: text.len(), value: Err(flaw) };
        }
        if depth == 0 {
            let value = json5::from_str(&json5).map_err(|error| Flaw::Invalid(error.to_string()));
            return Scanned { length: text.len() - rest.len(), value };
        }
    }
    Scanned { length: text.len(), value: Err(Flaw::Unclosed) }
}

fn quoted(text: &str, quote: char, json5: &mut String) -> Option<usize> {
    json5.push(quote);
    let mut chars = text.char_indices().skip(1);
    loop {
        match chars.next()? {
            (_, '\n') => json5.push_str("\\n"),
            (_, '\r') => json5.push_str("\\r"),
            (_, '\\') => match chars.next()?.1 {
                escape if "\"'\\/bfnrtu".contains(escape) => json5.extend(['\\', escape]),
                // JSON5 would drop the backslash of `\d`, and so change a pattern or a path.
                other => json5.extend(['\\', '\\', other]),
            },
            (at, c) => {
                json5.push(c);
                if c == quote {
                    return Some(at + 1);
                }
            }
        }
    }
}

fn word(text: &str, json5: &mut String) -> usize {
    let word = text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or(text);
    json5.push_str(match word {
        "True" => "true",
        "False" => "false",
        "None" => "null",
        // These would quietly become null. In lower case they are errors.
        "NaN" => "nan",
        "Infinity" => "infinity",
        other => other,
    });
    word.len()
}

/// Decodes the inside of a JSON string as far as it is whole. Also returns the bytes used.
pub(super) fn decode_prefix(inside: &str) -> (String, usize) {
    let whole = pattern!(
        r#"(?x) \A (?: [^"\\] | \\["\\/bfnrt] | \\u(?i-u: d[89ab][0-9a-f]{2} \\u d[c-f][0-9a-f]{2} | [0-9a-ce-f][0-9a-f]{3} | d[0-7][0-9a-f]{2} ) )*"#
    );
    let whole = whole.find(inside).map_or("", |found| found.as_str());
    let decoded = scan(&format!("[\"{whole}\"]")).value.ok();
    (decoded.as_ref().and_then(|list| list[0].as_str()).unwrap_or_default().to_owned(), whole.len())
}
