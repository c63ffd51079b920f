//! Expectations on a text.

use regex::Regex;
use serde::{Deserialize, Serialize};

/// How much of a text a failure quotes.
const QUOTED_CHARACTERS: usize = 200;

/// What an answer or a file must say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ExpectedText {
    /// All of it, but for white space at its ends and the kind of line break.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub equals: Option<String>,
    /// Parts that it has, in either case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub contains: Vec<String>,
    /// Parts that it has in neither case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lacks: Vec<String>,
    /// A pattern that is found in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matches: Option<Pattern>,
}

impl ExpectedText {
    /// How `text` falls short, each as the end of a sentence about it.
    pub(super) fn shortfalls(&self, text: &str) -> Vec<String> {
        let plain = |text: &str| text.replace("\r\n", "\n");
        let text = plain(text);
        let folded = text.to_lowercase();
        let has = |part: &&String| folded.contains(&plain(part).to_lowercase());
        let unequal = self.equals.iter().filter(|whole| plain(whole).trim() != text.trim());
        let unmatched = self.matches.iter().filter(|pattern| !pattern.0.is_match(&text));
        unequal
            .map(|whole| format!("is \"{text:.QUOTED_CHARACTERS$}\", not \"{whole}\""))
            .chain(self.contains.iter().filter(|it| !has(it)).map(|it| format!("lacks \"{it}\"")))
            .chain(self.lacks.iter().filter(has).map(|it| format!("contains \"{it}\"")))
            .chain(unmatched.map(|pattern| format!("does not match {}", pattern.0)))
            .collect()
    }

    /// Whether it names a part that is in every text.
    pub(super) fn has_blank(&self) -> bool {
        self.contains.iter().chain(&self.lacks).any(String::is_empty)
    }
}

/// A regular expression.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(Regex);

impl Pattern {
    /// Its first group that matches in `text`, or else the whole match.
    pub(super) fn pick<'a>(&self, text: &'a str) -> Option<&'a str> {
        let groups = self.0.captures(text)?;
        groups.iter().skip(1).flatten().next().or(groups.get(0)).map(|found| found.as_str())
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.is_empty() {
            return Err("the pattern is empty, so every text matches it".to_owned());
        }
        Regex::new(&text).map(Self).map_err(|error| {
            // The lines before the last draw the pattern and an arrow.
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("`{text}` is no regular expression: {cause}")
        })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.to_string()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}
