//! What a skill's file says.

use std::fmt;
use std::path::PathBuf;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use unicode_normalization::char::is_combining_mark;

const MAX_NAME: usize = 64;
/// The Agent Skills format says 1,024, and published skills go past that.
const MAX_DESCRIPTION: usize = 4096;
const MAX_TRIGGERS: usize = 100;
const MAX_TRIGGER: usize = 200;

/// A skill, in the YAML form or as the front matter and body of a `SKILL.md`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Skill {
    /// What commands and runs call it.
    pub name: String,
    /// What it is for.
    pub description: String,
    /// Phrases that call for it.
    #[serde(alias = "triggers", deserialize_with = "phrases")]
    pub trigger: Vec<String>,
    /// What the model is told.
    #[serde(skip_serializing_if = "is_default")]
    pub instructions: String,
    /// The only tools that its runs are offered. It allows nothing that policy does not.
    #[serde(rename = "allowed-tools", alias = "allowed_tools", deserialize_with = "names")]
    #[serde(skip_serializing_if = "is_default")]
    pub allowed_tools: Option<Vec<String>>,
    /// Whether it loads only when the operator names it.
    #[serde(rename = "disable-model-invocation", skip_serializing_if = "is_default")]
    pub manual: bool,
    /// How its runs' requests are put together.
    pub context_template: ContextTemplate,
    /// What it takes to be promoted.
    pub evaluation: Evaluation,
    /// The text of `context_template.system_prompt`, for the loader to fill in.
    #[serde(skip)]
    pub prompt: Option<String>,
    /// Where tools find the files that come with it, for the loader to fill in.
    #[serde(skip)]
    pub folder: Option<String>,
}

/// `context_template:`
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ContextTemplate {
    /// A file of the workspace that takes the place of the system prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub system_prompt: Option<PathBuf>,
    /// The share of the budget for retrieved passages.
    #[serde(skip_serializing_if = "is_default")]
    pub rag_weight: Option<f64>,
    /// Tools that are offered first, and recommended in this order.
    #[serde(deserialize_with = "phrases", skip_serializing_if = "is_default")]
    pub tool_order: Vec<String>,
    /// The most earlier turns that the model is shown.
    #[serde(skip_serializing_if = "is_default")]
    pub max_history_turns: Option<usize>,
}

/// `evaluation:`
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Evaluation {
    /// The share of its cases that must pass.
    pub pass_rate_threshold: f64,
}

impl Default for Evaluation {
    fn default() -> Self {
        Self { pass_rate_threshold: 0.85 }
    }
}

/// Why a text is no skill.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InvalidSkill {
    /// A `SKILL.md` does not begin with front matter, or never ends it.
    #[error("it must begin with a line `---`, a `name` and a `description`, and another `---`")]
    NoFrontMatter,
    /// The name is empty, long or has a character that a file name should not.
    #[error("`name` must be 1 to {MAX_NAME} letters, digits, spaces, `-`, `_`, `.` or `:`")]
    Name,
    /// The description is missing or long.
    #[error("it needs a `description` of 1 to {MAX_DESCRIPTION} characters")]
    Description,
    /// There are too many triggers, or one is too long.
    #[error("`trigger` takes up to {MAX_TRIGGERS} phrases of up to {MAX_TRIGGER} characters")]
    Triggers,
    /// The value of this key is out of range.
    #[error("`{0}` must be from 0 to 1, such as 0.6")]
    Share(&'static str),
}

impl Skill {
    /// Checks what parsing does not.
    pub fn check(&self) -> Result<(), InvalidSkill> {
        let within = |text: &str, most: usize| (1..=most).contains(&text.trim().chars().count());
        let in_name = |c: char| c.is_alphanumeric() || is_combining_mark(c) || " -_.:".contains(c);
        let is_share = |share: f64| (0.0..=1.0).contains(&share);
        if !within(&self.name, MAX_NAME) || !self.name.chars().all(in_name) {
            Err(InvalidSkill::Name)
        } else if !within(&self.description, MAX_DESCRIPTION) {
            Err(InvalidSkill::Description)
        } else if self.trigger.len() > MAX_TRIGGERS
            || !self.trigger.iter().all(|phrase| within(phrase, MAX_TRIGGER))
        {
            Err(InvalidSkill::Triggers)
        } else if !self.context_template.rag_weight.is_none_or(is_share) {
            Err(InvalidSkill::Share("rag_weight"))
        } else if !is_share(self.evaluation.pass_rate_threshold) {
            Err(InvalidSkill::Share("pass_rate_threshold"))
        } else {
            Ok(())
        }
    }

    /// The tools that it narrows a run to, if it does.
    ///
    /// A skill written for another agent lists that agent's tools, such as `Read` or `Bash(git:*)`.
    /// Those say nothing about ours. A misspelt name of ours still narrows.
    pub fn narrows_to(&self, offered: &[&str]) -> Option<Vec<String>> {
        let listed = self.allowed_tools.as_ref()?;
        let looks_ours = |name: &str| {
            let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c);
            name.chars().all(plain) && !name.starts_with("mcp__")
        };
        let mut ours = listed.clone();
        ours.retain(|name| offered.contains(&name.as_str()) || looks_ours(name));
        (listed.is_empty() || !ours.is_empty()).then_some(ours)
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn phrases<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let items = deserializer.deserialize_any(Items)?.unwrap_or_default();
    let parts = items.iter().flat_map(|item| item.split([',', '，', '、'])).map(str::trim);
    Ok(parts.filter(|part| !part.is_empty()).map(str::to_owned).collect())
}

/// Splits at commas and spaces, except inside the brackets of `Bash(git add:*)`.
fn names<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    let Some(items) = deserializer.deserialize_any(Items)? else { return Ok(None) };
    let mut inside = false;
    let separates = |c: char| {
        inside = c == '(' || inside && c != ')';
        !inside && (c == ',' || c.is_whitespace())
    };
    let line = items.join(" ");
    Ok(Some(line.split(separates).filter(|name| !name.is_empty()).map(str::to_owned).collect()))
}

/// A list, one text in place of a list, or nothing.
struct Items;

impl<'de> Visitor<'de> for Items {
    type Value = Option<Vec<String>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list, such as [one, two]")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok((!text.is_empty()).then(|| vec![text.to_owned()]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(Some)
    }
}
