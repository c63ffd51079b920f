//! What the parts of a policy that are written as text have in common.

use std::fmt::Write;

/// A pattern, grant, origin or rule that cannot mean anything. It says why, and what to write.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SyntaxError(pub(crate) String);

impl SyntaxError {
    pub(crate) fn new(text: &str, kind: &str, problem: &str) -> Self {
        Self(format!("`{}` is not {kind}: {problem}", excerpt(text)))
    }
}

/// Gives a type that parses from its `text` field the traits that show and store it as that text.
macro_rules! written_as_text {
    ($type:ty) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.text)
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.serialize_str(&self.text)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                String::json_schema(generator)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use written_as_text;

/// As much of `text` as a message has room for.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A double-quoted YAML string on one line, with nothing in it that a terminal would act on.
pub(crate) fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            // Rust escapes exactly the characters that do not print as themselves.
            _ if c != '\'' && c.escape_debug().len() > 1 => {
                let _ = match u16::try_from(u32::from(c)) {
                    Ok(unit) => write!(out, "\\u{unit:04x}"),
                    Err(_) => write!(out, "\\U{:08x}", u32::from(c)),
                };
            }
            _ => out.push(c),
        }
    }
    out + "\""
}
