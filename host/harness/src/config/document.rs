//! The config as text: parsing it, and pointing at a line of it.

use paddock_policy::nearest;
use serde::de::DeserializeOwned;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Budget, Error, MessageFormatter, UserMessageFormatter};

use super::outline::{Node, Problem, first_tag};
use super::{Config, check};
use crate::error::UsageError;
use crate::text::{inert_line, without_bom};

const MAX_DEPTH: usize = 32;
const MAX_ALIASES: usize = 1000;
const MAX_ALIASED_VALUES: usize = 100_000;
/// More problems than this are seldom separate mistakes.
const MAX_REPORTED: usize = 10;

/// The text of a config, exactly as it was saved.
#[derive(Clone, Debug)]
pub struct Document {
    /// What errors call it.
    pub name: String,
    /// With its byte-order mark, if it has one.
    pub text: String,
}

impl Document {
    /// The largest config, in bytes.
    pub(crate) const MAX_BYTES: u64 = 1 << 20;

    /// Parses the text and checks all that can be checked without the plugins.
    pub(crate) fn parse(&self) -> Result<Config, UsageError> {
        let config = self.read::<Option<Config>>()?.unwrap_or_default();
        self.refuse(&check::problems(&config))?;
        Ok(config)
    }

    /// Fails with the line of each problem, if there is any.
    pub(crate) fn refuse(&self, problems: &[Problem]) -> Result<(), UsageError> {
        if problems.is_empty() {
            return Ok(());
        }
        let shown = problems.get(..MAX_REPORTED).unwrap_or(problems);
        Err(UsageError(self.locate(shown).join("\n")))
    }

    /// Each problem's message, after its file and line.
    pub(crate) fn locate(&self, problems: &[Problem]) -> Vec<String> {
        let outline = problems.first().and_then(|_| Node::parse(self.body()));
        let line = |problem: &Problem| outline.as_ref().map(|root| root.line_of(&problem.path));
        problems.iter().map(|problem| self.at(line(problem), &problem.message)).collect()
    }

    pub(super) fn body(&self) -> &str {
        without_bom(&self.text)
    }

    pub(super) fn read<T: DeserializeOwned>(&self) -> Result<T, UsageError> {
        self.read_with(false)
    }

    /// Parses a file that holds values of any type, so that `no` must stay a word, as in YAML 1.2.
    pub(crate) fn read_data<T: DeserializeOwned>(&self) -> Result<T, UsageError> {
        self.read_with(true)
    }

    fn read_with<T: DeserializeOwned>(&self, strict_booleans: bool) -> Result<T, UsageError> {
        // YAML reads `when: ! run.private` as a tag before a value, which drops the negation.
        if let Some(line) = first_tag(self.body()) {
            let message =
                "`!` starts a YAML tag, which means nothing here; put the value in quotes";
            return Err(UsageError(self.at(Some(line), message)));
        }
        let mut budget = Budget::default();
        budget.max_depth = MAX_DEPTH;
        budget.max_aliases = MAX_ALIASES;
        // Many plugins may well share one anchor; the two counts are limit enough.
        budget.enforce_alias_anchor_ratio = false;
        let mut options = serde_saphyr::options! {
            budget: Some(budget),
            emit_comments: false,
            with_snippet: false,
            // Lets a key with nothing after it stand for an empty list or section.
            null_as_string: true,
            strict_booleans: strict_booleans,
        };
        options.alias_limits.max_total_replayed_events = MAX_ALIASED_VALUES;
        serde_saphyr::from_str_with_options(self.body(), options).map_err(|error| {
            let line = error.location().and_then(|at| usize::try_from(at.line()).ok());
            let text = line.and_then(|line| self.body().lines().nth(line.saturating_sub(1)));
            let hint = text.and_then(lookalike).unwrap_or_default();
            UsageError(self.at(line, &(explain(error.original_error()) + &hint)))
        })
    }

    fn at(&self, line: Option<usize>, message: &str) -> String {
        let (name, message) = (&self.name, inert_line(message));
        match line {
            Some(line) => format!("{name}, line {line}: {message}"),
            None => format!("{name}: {message}"),
        }
    }
}

/// Says what the parser found in an operator's words.
fn explain(error: &Error) -> String {
    let choices = |name: &str, known: &[&str]| {
        did_you_mean(name, known.iter().copied())
            .unwrap_or_else(|| format!("expected one of {}", known.join(", ")))
    };
    match error {
        Error::SerdeUnknownField { field, expected, .. } => {
            format!("unknown key `{field}`; {}", choices(field, expected))
        }
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            format!("unknown value `{variant}`; {}", choices(variant, expected))
        }
        Error::DuplicateMappingKey { key: Some(key), .. } => {
            format!("duplicate key `{key}`; merge the two into one")
        }
        Error::Unexpected { expected: "sequence start", .. } => {
            "expected a list, such as [\"one\", \"two\"]".to_owned()
        }
        Error::Unexpected { expected: "mapping start", .. } => {
            "expected keys and values, such as { key: value }".to_owned()
        }
        Error::InvalidScalar { ty: "u8" | "u16" | "u32" | "u64" | "usize", .. } => {
            "expected a whole number that is not negative or huge, with no unit".to_owned()
        }
        Error::InvalidScalar { ty: "floating point", .. } => {
            "expected a number such as 0.5, with no quotes or unit".to_owned()
        }
        Error::InvalidScalar { ty: "boolean", .. } => "expected true or false".to_owned(),
        Error::UnknownAnchor { .. } => {
            "`*` starts an alias, and none has this name; put a pattern in quotes".to_owned()
        }
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            format!("values are nested more than {MAX_DEPTH} deep")
        }
        Error::Budget { breach: BudgetBreach::Aliases { .. }, .. }
        | Error::AliasReplayLimitExceeded { .. } => {
            format!("more than {MAX_ALIASES} aliases, or {MAX_ALIASED_VALUES} values through them")
        }
        _ => UserMessageFormatter.format_message(error).into_owned(),
    }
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

/// "did you mean `x`?", if any of `known` is near `name`.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(name, known).first().map(|best| format!("did you mean `{best}`?"))
}
