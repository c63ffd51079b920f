//! A rule's examples, which `policy check` runs.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::{Explanation, Imagined, ImaginedError, KnownTool, Policy, Rule, Verdict};

/// How one example of a rule fared.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ExampleResult {
    /// The rule's place in `rules`, counted from zero.
    pub rule: usize,
    /// The example's place in the rule, counted from zero.
    pub example: usize,
    /// Its `name`.
    pub name: Option<String>,
    /// Whether the whole policy gave the verdict in `expected`.
    pub passed: bool,
    /// Its `expect`.
    pub expected: Verdict,
    /// What the whole policy gave.
    pub got: Result<Explanation, ImaginedError>,
}

impl Policy {
    /// Judges every rule's examples against the whole policy.
    pub fn check(&self, tools: &[KnownTool<'_>]) -> Vec<ExampleResult> {
        self.check_with(tools, |_, args| args)
    }

    /// The same, with each example's arguments passed through [`Imagined::map_args`].
    pub fn check_with(
        &self,
        tools: &[KnownTool<'_>],
        convert: impl Fn(&str, Value) -> Value,
    ) -> Vec<ExampleResult> {
        let mut results = Vec::new();
        for (index, rule) in self.rules.iter().enumerate() {
            for (example, imagined) in rule.examples().iter().enumerate() {
                let Some(expected) = imagined.expect else { continue };
                let got = self.imagine(&imagined.under(rule).map_args(&convert), tools);
                let passed = got.as_ref().is_ok_and(|got| got.decision.verdict == expected);
                let name = imagined.name.clone();
                results.push(ExampleResult { rule: index, example, name, passed, expected, got });
            }
        }
        results
    }
}

impl Imagined {
    /// With what it leaves out taken from its rule.
    fn under(&self, rule: &Rule) -> Self {
        let mut example = self.clone();
        example.action.get_or_insert(rule.kind());
        if example.tool.is_none() && example.plugin.is_none() {
            example.plugin = rule.plugin().map(str::to_owned);
        }
        example.tool = example.tool.or(rule.tool().map(str::to_owned));
        example
    }
}

impl fmt::Display for ExampleResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rule {}, example {}", self.rule + 1, self.example + 1)?;
        if let Some(name) = &self.name {
            write!(f, " ({name})")?;
        }
        match &self.got {
            Ok(_) if self.passed => write!(f, ": {}, as expected", self.expected),
            Ok(Explanation { decision, .. }) => {
                write!(
                    f,
                    ": expected {}, got {}: {}",
                    self.expected, decision.verdict, decision.reason
                )
            }
            Err(problem) => write!(f, ": {problem}"),
        }
    }
}
