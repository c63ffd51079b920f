//! The names that a `when` may use, and what is known at load of the values behind them.

use crate::PastCall;
use crate::part::{Kind, Write};

/// What is known of a value before there is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Unknown,
    Bool,
    Number,
    Text,
    /// A text that never starts with `/`.
    GuestPath,
    /// A text that always does.
    UrlPath,
    /// A text in upper case.
    Method,
    /// A text in lower case ASCII.
    Lower,
    /// A text without a `/` or a space.
    Program,
    List,
    OneOf(&'static [&'static str]),
    Map,
    /// A map with [`Self::Lower`] keys.
    Headers,
    Args,
    Vars,
    /// A list of [`PAST_CALL`].
    Calls,
    /// A list of [`SOURCE`].
    Sources,
    /// One of our own records, by its name.
    Record(&'static str, Fields),
}

pub(super) type Fields = &'static [(&'static str, Shape)];

pub(super) const PAST_CALL: Shape = Shape::Record(
    "run.calls[…]",
    &[
        ("tool", Shape::Text),
        ("plugin", Shape::Text),
        ("args", Shape::Map),
        ("status", Shape::OneOf(PastCall::STATUSES)),
    ],
);

pub(super) const SOURCE: Shape = Shape::Record(
    "sources(…)[…]",
    &[
        ("tool", Shape::Text),
        ("plugin", Shape::Text),
        ("args", Shape::Map),
        ("field", Shape::Text),
        ("record", Shape::Map),
    ],
);

const RUN: Fields = &[
    ("calls", Shape::Calls),
    ("vars", Shape::Vars),
    ("private", Shape::Bool),
    ("untrusted", Shape::Bool),
];

const REQUEST: Fields = &[
    ("method", Shape::Method),
    ("url", Shape::Text),
    ("origin", Shape::Text),
    ("host", Shape::Lower),
    ("path", Shape::UrlPath),
    ("query", Shape::Map),
    ("headers", Shape::Headers),
    ("body", Shape::Text),
    ("json", Shape::Unknown),
    ("size", Shape::Number),
];

/// Each variable, with the actions that have it.
pub(super) const VARIABLES: [(&str, Shape, &[Kind]); 12] = [
    ("args", Shape::Args, &Kind::ALL),
    ("tool", Shape::Text, &Kind::ALL),
    ("plugin", Shape::Text, &Kind::ALL),
    ("call", Shape::Record("call", &[("approved", Shape::Bool)]), &Kind::ALL),
    ("run", Shape::Record("run", RUN), &Kind::ALL),
    ("path", Shape::GuestPath, &[Kind::Read, Kind::Write]),
    ("size", Shape::Number, &[Kind::Write]),
    ("change", Shape::OneOf(Write::CHANGES), &[Kind::Write]),
    ("folder", Shape::Bool, &[Kind::Write]),
    ("request", Shape::Record("request", REQUEST), &[Kind::Http]),
    ("program", Shape::Program, &[Kind::Exec]),
    ("argv", Shape::List, &[Kind::Exec]),
];

/// What `type(x)` can be compared with.
pub(super) const TYPES: [&str; 7] = ["bool", "int", "double", "string", "list", "map", "null_type"];

/// How each function is called, with `x` for a receiver and `_` for an argument, and what it gives.
pub(super) const FUNCTIONS: [(&str, &[&str], Shape); 27] = [
    ("from_user", &["from_user(_)"], Shape::Bool),
    ("sources", &["sources(_)"], Shape::Sources),
    ("sum", &["sum(_)"], Shape::Number),
    ("size", &["size(_)", "x.size()"], Shape::Number),
    ("int", &["int(_)"], Shape::Number),
    ("double", &["double(_)"], Shape::Number),
    ("string", &["string(_)"], Shape::Text),
    ("bool", &["bool(_)"], Shape::Bool),
    ("type", &["type(_)"], Shape::Unknown),
    ("contains", &["x.contains(_)"], Shape::Bool),
    ("startsWith", &["x.startsWith(_)"], Shape::Bool),
    ("endsWith", &["x.endsWith(_)"], Shape::Bool),
    ("matches", &["x.matches(_)", "matches(_, _)"], Shape::Bool),
    ("lowerAscii", &["x.lowerAscii()"], Shape::Text),
    ("upperAscii", &["x.upperAscii()"], Shape::Text),
    ("trim", &["x.trim()"], Shape::Text),
    ("split", &["x.split(_)"], Shape::Unknown),
    ("replace", &["x.replace(_, _)"], Shape::Text),
    ("substring", &["x.substring(_)", "x.substring(_, _)"], Shape::Text),
    ("indexOf", &["x.indexOf(_)"], Shape::Number),
    ("lastIndexOf", &["x.lastIndexOf(_)"], Shape::Number),
    // The parser expands these macros, so only a wrong call of one is ever looked up here.
    ("has", &["has(x.field)"], Shape::Bool),
    ("all", &["x.all(item, test)"], Shape::Bool),
    ("exists", &["x.exists(item, test)"], Shape::Bool),
    ("exists_one", &["x.exists_one(item, test)"], Shape::Bool),
    ("filter", &["x.filter(item, test)"], Shape::Unknown),
    ("map", &["x.map(item, value)"], Shape::Unknown),
];

impl Shape {
    /// What is known of the items of a list of this shape.
    pub(super) fn item(self) -> Self {
        match self {
            Self::Calls => PAST_CALL,
            Self::Sources => SOURCE,
            _ => Self::Unknown,
        }
    }

    /// What kind of value this is, where that is certain.
    pub(super) fn noun(self) -> Option<&'static str> {
        Some(match self {
            Self::Unknown => return None,
            Self::Bool => "true or false",
            Self::Number => "a number",
            Self::Text
            | Self::GuestPath
            | Self::UrlPath
            | Self::Method
            | Self::Lower
            | Self::Program
            | Self::OneOf(_) => "a string",
            Self::Map | Self::Headers | Self::Args | Self::Vars | Self::Record(..) => "a map",
            Self::Calls | Self::Sources | Self::List => "a list",
        })
    }

    /// Complains if no value of this shape equals `text`, or starts with it.
    pub(super) fn admits(self, text: &str) -> Result<(), String> {
        match self {
            Self::OneOf(values) if !values.contains(&text) => {
                let hint = crate::nearest::hint(text, values.iter().copied());
                Err(format!("that value is never `{text}`; {hint}"))
            }
            Self::GuestPath if text.starts_with('/') || text.starts_with("./") => {
                Err("`path` has no leading `/` or `./`: it looks like `notes/a.md`".to_owned())
            }
            Self::UrlPath if !text.starts_with('/') => {
                Err("`request.path` always starts with `/`".to_owned())
            }
            Self::Program if text.contains(['/', ' ']) => {
                Err("`program` is a name alone, such as `cargo`; the rest is in `argv`".to_owned())
            }
            Self::Method if text.contains(char::is_lowercase) => {
                Err(format!("methods are upper case; write `{}`", text.to_uppercase()))
            }
            Self::Lower if !text.is_ascii() || text.contains(char::is_uppercase) => {
                Err(format!("write `{text}` in lower case, and an international host as `xn--…`"))
            }
            _ => Ok(()),
        }
    }
}
