//! Says in an operator's words what the YAML parser found, and what to write instead.
//!
//! A value of the wrong shape is not repeated, since it may be a secret in the wrong place.

use paddock_agent::model::Preset;
use paddock_policy::nearest;
use serde::Deserialize;
use serde_json::json;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::{Error, ExternalMessageSource, MessageFormatter, UserMessageFormatter};

use super::examples::example;
use super::outline::{Node, Step};

/// Gives the sections in which a key is known, such as `loop` or `plugins.NAME`.
pub(super) type Sections = fn(&str) -> Vec<String>;

/// An error, and the text that it was found in.
pub(super) struct Mistake<'a> {
    pub error: &'a Error,
    pub text: &'a str,
    pub sections: Sections,
}

impl Mistake<'_> {
    /// From 1.
    pub(super) fn line(&self) -> Option<usize> {
        self.error.location().and_then(|at| usize::try_from(at.line()).ok())
    }

    pub(super) fn message(&self) -> String {
        let line = self.line().and_then(|line| self.text.lines().nth(line.saturating_sub(1)));
        let hint = line.and_then(|line| lookalike(line).or_else(|| tight_colon(line)));
        self.cause() + &hint.unwrap_or_default()
    }

    fn cause(&self) -> String {
        let error = self.error.original_error();
        let parsers_words = || UserMessageFormatter.format_message(error).into_owned();
        match error {
            Error::SerdeUnknownField { field, expected, .. } => self.unknown_key(field, expected),
            Error::SerdeUnknownVariant { variant, expected, .. } => {
                self.unknown_value(variant, expected)
            }
            Error::SerdeMissingField { field, .. } => {
                let whole = example(&self.path()).map(|it| format!("; a whole one is {it}"));
                format!("the key `{field}` is missing{}", whole.unwrap_or_default())
            }
            Error::DuplicateMappingKey { key: Some(key), .. } => {
                format!("duplicate key `{key}`; merge the two into one")
            }
            Error::Unexpected { expected: "sequence start", .. } => {
                self.expected("a list", ", such as [one, two]")
            }
            Error::Unexpected { expected: "mapping start", .. } => {
                self.expected("keys and values", ", such as { key: value }") + &self.too_far_left()
            }
            Error::Unexpected { expected: "string scalar", .. } => self.expected(
                "one text",
                ", not a list or keys; put a text that starts with [ or { in quotes",
            ),
            Error::ExternallyTaggedEnumExpectedScalarOrMapping { .. } => {
                self.expected("one word", ", not a list")
            }
            Error::SerdeInvalidType { expected, .. } => format!("expected {expected}"),
            Error::InvalidScalar { ty: "u8" | "u16" | "u32" | "u64" | "usize", .. } => self
                .scalar("a whole number", ": digits with no unit, and neither negative nor huge"),
            Error::InvalidScalar { ty: "floating point", .. } => {
                self.scalar("a number", ", such as 0.5, with no unit")
            }
            Error::InvalidScalar { ty: "boolean", .. } | Error::InvalidBooleanStrict { .. } => {
                self.scalar("true or false", "")
            }
            Error::UnknownAnchor { .. } => {
                "`*` starts an alias, and none has this name; put a pattern in quotes".to_owned()
            }
            Error::ExternalMessage { source, .. }
                if let ExternalMessageSource::Parser(scan) = &**source =>
            {
                syntax(scan.kind()).map_or_else(parsers_words, str::to_owned)
            }
            _ => parsers_words(),
        }
    }

    /// `otherwise` ends the sentence if there is no example for this place.
    fn expected(&self, shape: &str, otherwise: &str) -> String {
        let path = self.path();
        let end = example(&path).map_or(otherwise.to_owned(), |it| format!(", such as {it}"));
        format!("expected {shape}{}{end}", place(&path))
    }

    fn scalar(&self, kind: &str, detail: &str) -> String {
        let rest = offset(self.error.original_error()).and_then(|at| self.text.get(at..));
        let is_quoted = rest.is_some_and(|rest| rest.starts_with(['"', '\'']));
        let end = if is_quoted { ", but the quotes make it text; remove them" } else { detail };
        format!("expected {kind}{}{end}", place(&self.path()))
    }

    fn unknown_key(&self, key: &str, known: &[&str]) -> String {
        let place = |section: &String| match section.as_str() {
            "" => "at the top, with no indentation".to_owned(),
            section => format!("under `{section}`"),
        };
        let places = (self.sections)(key).iter().map(place).collect::<Vec<_>>().join(" or ");
        let cure = match did_you_mean(key, known.iter().copied()) {
            _ if places.is_empty() => choices(key, known),
            Some(question) => format!("{question} If not, it belongs {places}"),
            None => format!("it belongs {places}"),
        };
        format!("unknown key `{key}`; {cure}")
    }

    fn unknown_value(&self, value: &str, known: &[&str]) -> String {
        let is_provider = self.path().last().and_then(Step::key) == Some("provider");
        if is_provider && Preset::deserialize(json!(value)).is_ok() {
            return format!("`{value}` is a preset, not a provider; write `preset: {value}`");
        }
        format!("unknown value `{value}`; {}", choices(value, known))
    }

    /// A plugin's key that is level with the plugin is read as another plugin.
    fn too_far_left(&self) -> String {
        match self.path().as_slice() {
            [Step::Key(section), Step::Key(key)]
                if (self.sections)(key).contains(&format!("{section}.NAME")) =>
            {
                format!("; if `{key}` is meant for the plugin above it, indent it further")
            }
            _ => String::new(),
        }
    }

    /// The way to the value at fault. It is empty if that is not known.
    fn path(&self) -> Vec<Step> {
        // Through an alias, the value lies at another place than the one that it is wrong for.
        let at = offset(self.error).filter(|at| offset(self.error.original_error()) == Some(*at));
        let starts_there = |node: &Node| Some(node.span.start) == at && !node.span.is_empty();
        Node::parse(self.text).and_then(|root| root.path_to(&starts_there)).unwrap_or_default()
    }
}

fn offset(error: &Error) -> Option<usize> {
    error.location()?.span().byte_offset()?.try_into().ok()
}

fn dotted(path: &[Step]) -> String {
    path.iter().filter_map(Step::key).collect::<Vec<_>>().join(".")
}

fn place(path: &[Step]) -> String {
    match (dotted(path), path.last()) {
        (keys, _) if keys.is_empty() => String::new(),
        (keys, Some(Step::Index(_))) => format!(" for each entry of `{keys}`"),
        (keys, _) => format!(" for `{keys}`"),
    }
}

fn syntax(kind: &ErrorKind) -> Option<&'static str> {
    Some(match kind {
        ErrorKind::TabInBlockIndentation | ErrorKind::TabInIndentation => {
            "this line is indented with a tab; YAML takes only spaces"
        }
        ErrorKind::MissingAnchorOrAliasName => {
            "`*` and `&` start an alias and an anchor; put a pattern in quotes"
        }
        ErrorKind::UnexpectedCharacter { character: '`', .. } => {
            "a backtick cannot start a value; remove a Markdown fence, or put the value in quotes"
        }
        ErrorKind::MappingValueNotAllowed => {
            "no key can start here; line it up with the keys beside it, check the line above for \
             a missing `: `, or put a value that holds `: ` in quotes"
        }
        ErrorKind::ExpectedBlockMappingKey
        | ErrorKind::ExpectedBlockSequenceEntry
        | ErrorKind::InvalidIndentation => {
            "this does not fit the lines above; line it up with the keys or entries beside it, or \
             put a value that starts with [ or { in quotes"
        }
        ErrorKind::InvalidTrailingDoubleQuotedScalar
        | ErrorKind::InvalidTrailingSingleQuotedScalar => {
            "text follows the closing quote; put the whole value in the other kind of quotes"
        }
        ErrorKind::UnknownQuotedScalarEscape | ErrorKind::InvalidQuotedScalarHexEscape => {
            "a backslash starts an escape in double quotes; use single quotes"
        }
        _ => return None,
    })
}

/// Points out a character in `line` that passes for YAML's own, which no parser error would name.
fn lookalike(line: &str) -> Option<String> {
    line.chars().find_map(|c| {
        let plain = match c {
            '\u{a0}' | '\u{3000}' => "space",
            '：' => "colon",
            '，' => "comma",
            '“' | '”' | '‘' | '’' => "quote",
            _ => return None,
        };
        Some(format!(" (this line has U+{:04X}, which is not a plain {plain})", u32::from(c)))
    })
}

/// YAML reads `key:value` as one word.
fn tight_colon(line: &str) -> Option<String> {
    let (key, value) = line.trim().split_once(':')?;
    let is_key = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_tight = value.starts_with(|c: char| !c.is_whitespace() && c != '/');
    (is_key && is_tight).then(|| " (this line needs a space after its colon)".to_owned())
}

fn choices(name: &str, known: &[&str]) -> String {
    did_you_mean(name, known.iter().copied())
        .unwrap_or_else(|| format!("expected one of {}", known.join(", ")))
}

/// "did you mean `x`?", if any of `known` is near `name`.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(name, known).first().map(|best| format!("did you mean `{best}`?"))
}
