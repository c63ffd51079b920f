//! The wording of tasks, with everything particular taken out.
//!
//! No rule can tell every name from a word, so it works the other way round: a word is kept only
//! if it is on a built-in list or in the tools' own text, and all else becomes a blank.

use std::collections::HashSet;

use super::words::{EVERYDAY, FILLER, Terms, VAGUE, is_unspaced, stem};
use crate::model::ToolSpec;

/// What stands for a value in a drafted case.
const BLANK: &str = "<value>";
/// How many characters of a task are looked at.
const MAX_TASK: usize = 400;
/// The longest unspaced word on the lists, in characters.
const MAX_WORD: usize = 3;

/// The words that are safe to keep.
pub(super) struct Vocabulary {
    /// From the tools' names.
    names: HashSet<String>,
    /// From their descriptions.
    described: HashSet<String>,
    /// From the arguments of the runs. These are values, however common the word.
    values: HashSet<String>,
}

impl Vocabulary {
    pub(super) fn new<'a>(tools: &[&ToolSpec], values: impl Iterator<Item = &'a String>) -> Self {
        let words = |text: &String| {
            let Terms { units, pairs } = Terms::of(text);
            units.into_iter().filter(|unit| !unit.starts_with(is_unspaced)).chain(pairs)
        };
        Self {
            names: tools.iter().flat_map(|tool| words(&tool.name)).collect(),
            described: tools.iter().flat_map(|tool| words(&tool.description)).collect(),
            values: values.flat_map(words).collect(),
        }
    }

    fn has(&self, word: &str) -> bool {
        let word = stem(word);
        let common = EVERYDAY.contains(&word) || self.described.contains(&word);
        [&*FILLER, &*VAGUE, &self.names].iter().any(|list| list.contains(&word))
            || common && !self.values.contains(&word)
    }

    /// The wording of `task`.
    pub(super) fn wording(&self, task: &str) -> Wording {
        let characters: Vec<char> = task.chars().take(MAX_TASK).collect();
        let kind = |c: &char| (is_unspaced(*c), c.is_whitespace() || "，。！？；、".contains(*c));
        let (mut words, mut opens_sentence) = (Vec::new(), true);
        for run in characters.chunk_by(|a, b| kind(a) == kind(b)) {
            let text: String = run.iter().collect();
            if text.starts_with(is_unspaced) {
                self.segment(run, &mut words);
            } else if text.contains(char::is_alphanumeric) {
                words.push(self.spaced(&text, opens_sentence));
                // A full stop may be that of "Mr.", so it opens nothing.
                opens_sentence = text.ends_with(['?', '!']);
            }
        }
        words.dedup_by(|a, b| a.is_none() && b.is_none());
        Wording(words)
    }

    /// An address, a path or an id is no word, and a capital inside a sentence marks a name.
    fn spaced(&self, text: &str, opens_sentence: bool) -> Option<String> {
        let text = text.trim_matches(['.', ',', ';', ':', '?', '!', '(', ')']);
        let word = text.to_lowercase();
        let known = |part: &str| part.chars().all(char::is_alphabetic) && self.has(part);
        let is_name = text != word && !opens_sentence && text != "I" && !text.starts_with("I'");
        (!is_name && word.split(['\'', '’']).all(known)).then_some(word)
    }

    /// Takes the longest known word at each place.
    fn segment(&self, mut rest: &[char], words: &mut Vec<Option<String>>) {
        while !rest.is_empty() {
            let starts = (1..=MAX_WORD).rev().filter_map(|length| rest.get(..length));
            let word = starts.map(String::from_iter).find(|word| self.has(word));
            rest = &rest[word.as_ref().map_or(1, |word| word.chars().count())..];
            words.push(word);
        }
    }
}

/// The words of a task, with `None` for each value.
pub(super) struct Wording(Vec<Option<String>>);

impl Wording {
    /// The task, with blanks.
    pub(super) fn template(&self) -> String {
        join(self.0.iter().map(|word| word.as_deref().unwrap_or(BLANK)))
    }

    /// What might serve as its trigger: neighbouring words that say something, or the only one.
    pub(super) fn phrases(&self) -> Vec<String> {
        let says = |word: &&str| !word.split(['\'', '’']).all(|it| FILLER.contains(&stem(it)));
        let words: Vec<&str> = self.0.iter().flatten().map(String::as_str).filter(says).collect();
        let tells = |group: &&[&str]| group.iter().any(|word| !VAGUE.contains(&stem(word)));
        let groups = words.windows(words.len().clamp(1, 2)).filter(tells);
        let phrases = groups.map(|group| join(group.iter().copied()));
        phrases.filter(|phrase| phrase.chars().nth(1).is_some()).collect()
    }
}

fn join<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.fold(String::new(), |text, word| {
        let touches =
            text.is_empty() || text.ends_with(is_unspaced) && word.starts_with(is_unspaced);
        text + if touches { "" } else { " " } + word
    })
}
