//! Turns what people write in a skill's file into YAML that a strict parser takes.
//!
//! Every line keeps its number, so that the parser's errors point into the original.

use std::collections::BTreeMap;

use serde_json::json;

use super::InvalidSkill;

/// The keys that mean something here. Other agents have theirs, which are often not valid YAML.
const KEYS: [&str; 9] = [
    "name",
    "description",
    "trigger",
    "triggers",
    "allowed-tools",
    "allowed_tools",
    "disable-model-invocation",
    "context_template",
    "evaluation",
];

/// The front matter of a `SKILL.md`, less the keys of other agents, and its body.
pub fn split_front_matter(text: &str) -> Result<(String, &str), InvalidSkill> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut lines = text.split_inclusive('\n');
    let blank = lines.clone().take_while(|line| line.trim().is_empty()).count();
    lines.nth(blank).filter(|line| is_fence(line)).ok_or(InvalidSkill::NoFrontMatter)?;
    let end = lines.clone().position(is_fence).ok_or(InvalidSkill::NoFrontMatter)?;
    let front: String = lines.by_ref().take(end).collect();
    let body = &text[text.len() - lines.skip(1).map(str::len).sum::<usize>()..];

    let kept = entries(&front).into_iter().map(|entry| match key_of(&entry) {
        Some(key) if !KEYS.contains(&key) => line_ends(&entry),
        _ => entry,
    });
    Ok(("\n".repeat(blank + 1) + &kept.collect::<String>(), body.trim()))
}

/// `yaml` with its description in quotes, if it needs them: `description: Use when: asked`.
pub fn quote_description(yaml: &str) -> String {
    let quote = |entry: String| {
        let parses = || serde_saphyr::from_str::<BTreeMap<String, Option<String>>>(&entry).is_ok();
        match entry.strip_prefix("description:").filter(|_| !parses()) {
            Some(value) => {
                let words = value.split_whitespace().collect::<Vec<_>>().join(" ");
                format!("description: {}{}", json!(words), line_ends(&entry))
            }
            None => entry,
        }
    };
    entries(yaml).into_iter().map(quote).collect()
}

/// Each top-level key with the lines that belong to it.
fn entries(yaml: &str) -> Vec<String> {
    let lines: Vec<&str> = yaml.split_inclusive('\n').collect();
    lines.chunk_by(|_, next| key_of(next).is_none()).map(<[&str]>::concat).collect()
}

/// The key that `line` begins with. A full-width colon counts, so that the parser gets to name it.
fn key_of(line: &str) -> Option<&str> {
    let key = line.split_once([':', '：'])?.0.trim_end_matches(' ').trim_matches(['"', '\'']);
    let is_key = key.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    (is_key && !key.is_empty()).then_some(key)
}

fn line_ends(text: &str) -> String {
    text.matches('\n').collect()
}
