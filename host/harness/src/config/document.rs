//! The config as text: parsing it, and pointing at a line of it.

use serde::de::DeserializeOwned;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Budget, Error};

use super::mistake::{Mistake, Sections};
use super::outline::{MAX_DEPTH, Node, Problem, first_tag};
use super::{Config, check, schema};
use crate::error::UsageError;
use crate::text::{inert_line, without_bom};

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
        self.read_with(false, schema::sections_with)
    }

    /// Parses a file that holds values of any type, so that `no` must stay a word, as in YAML 1.2.
    pub(crate) fn read_data<T: DeserializeOwned>(&self) -> Result<T, UsageError> {
        self.read_with(true, |_| Vec::new())
    }

    fn read_with<T: DeserializeOwned>(
        &self,
        strict_booleans: bool,
        sections: Sections,
    ) -> Result<T, UsageError> {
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
            let mistake = Mistake { error: &error, text: self.body(), sections };
            let message = passed_limit(error.original_error()).unwrap_or_else(|| mistake.message());
            UsageError(self.at(mistake.line(), &message))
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

/// Parses YAML from the command line, which errors call `name`.
pub fn read_yaml<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, UsageError> {
    Document { name: name.to_owned(), text: text.to_owned() }.read_with(false, |_| Vec::new())
}

fn passed_limit(error: &Error) -> Option<String> {
    match error {
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            Some(format!("values are nested more than {MAX_DEPTH} deep"))
        }
        Error::Budget { breach: BudgetBreach::Aliases { .. }, .. }
        | Error::AliasReplayLimitExceeded { .. } => Some(format!(
            "more than {MAX_ALIASES} aliases, or {MAX_ALIASED_VALUES} values through them"
        )),
        _ => None,
    }
}
