//! Which skills a task calls for. It goes by words, so it asks no model and never varies.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::Skill;
use super::mention::asks_for;
use super::words::{FILLER, Terms, VAGUE, is_unspaced, without_fillers, without_vague_words};

/// The most skills that one task loads.
const MAX_LOADED: usize = 3;
/// How much of a task is looked at, in bytes.
const MAX_TASK: usize = 4096;
/// How many other words or characters may lie between those of a trigger.
const SLACK: usize = 6;
/// What follows one of these in a description says what the skill is not for.
const DISCLAIMERS: [&str; 5] = ["do not use", "don't use", "not for ", "不适用", "不要用"];

/// The skills that `task` calls for, best first: those that it asks for by name or whose trigger
/// it holds or, if there is none, the one whose description is nearest.
pub fn choose<'a>(task: &str, skills: impl IntoIterator<Item = &'a Skill>) -> Vec<&'a Skill> {
    let skills: Vec<&Skill> = skills.into_iter().filter(|skill| !skill.manual).collect();
    if skills.is_empty() {
        return skills;
    }
    let (words, task) = (&task[..task.floor_char_boundary(MAX_TASK)], Task::new(task));
    let best = |most: usize, score: &dyn Fn(&Skill) -> Option<usize>| -> Vec<&'a Skill> {
        let mut scored: Vec<_> = skills.iter().filter_map(|it| Some((score(it)?, *it))).collect();
        scored.sort_by_key(|(score, _)| Reverse(*score));
        scored.into_iter().take(most).map(|(_, skill)| skill).collect()
    };
    let triggered = best(MAX_LOADED, &|skill| {
        let held = skill.trigger.iter().filter_map(|phrase| task.holds(&Trigger::new(phrase)));
        held.chain(asks_for(words, &skill.name).then_some(usize::MAX)).max()
    });
    if triggered.is_empty() { best(1, &|skill| task.fits(skill)) } else { triggered }
}

/// A phrase, ready to be looked for.
pub(super) struct Trigger {
    units: HashSet<String>,
    /// The last two characters of each unspaced word. Without them, 查订单 is in 检查订阅单元.
    anchors: Vec<String>,
}

impl Trigger {
    pub(super) fn new(phrase: &str) -> Self {
        let mut units: HashSet<String> = Terms::of(phrase).units.into_iter().collect();
        let matters = |unit: &String| !unit.is_ascii() || !FILLER.contains(unit);
        if units.iter().any(matters) {
            units.retain(matters);
        }
        let words = phrase.split(|c| !is_unspaced(c));
        Self { units, anchors: words.filter_map(|word| Terms::of(word).pairs.pop()).collect() }
    }
}

/// A task, ready to be matched.
pub(super) struct Task {
    units: Vec<String>,
    pairs: HashSet<String>,
    topic: Topic,
}

impl Task {
    pub(super) fn new(text: &str) -> Self {
        let text = &text[..text.floor_char_boundary(MAX_TASK)];
        let Terms { units, pairs } = Terms::of(text);
        let pairs = pairs.into_iter().chain(Terms::of(&without_fillers(text, "")).pairs).collect();
        Self { units, pairs, topic: Topic::of(text) }
    }

    /// How many of the trigger's words lie close together here, in any order, if that is enough:
    /// all of a short trigger, and three in four of a longer one.
    pub(super) fn holds(&self, trigger: &Trigger) -> Option<usize> {
        let (wanted, count) = (&trigger.units, trigger.units.len());
        let hits = self.units.iter().enumerate().filter(|(_, unit)| wanted.contains(*unit));
        let found_from = |(start, _): (usize, _)| {
            let window = self.units[start..].iter().take(count + SLACK);
            window.filter(|unit| wanted.contains(*unit)).collect::<HashSet<_>>().len()
        };
        let anchored = trigger.anchors.iter().all(|pair| self.pairs.contains(pair));
        hits.map(found_from).max().filter(|found| anchored && *found >= count - count / 4)
    }

    /// How many telling words it shares with the description, if they are most of the task, or
    /// are several and a good part of either.
    fn fits(&self, skill: &Skill) -> Option<usize> {
        let description = skill.description.to_lowercase();
        let end = DISCLAIMERS.iter().filter_map(|words| description.find(words)).min();
        // A tool's name says how the work is done, and not what it is about.
        let words = description[..end.unwrap_or(description.len())].split_whitespace();
        let words: Vec<_> = words.filter(|word| !(word.is_ascii() && word.contains('_'))).collect();
        let about = Topic::of(&words.join(" "));

        let mut shared: HashSet<_> = about.terms.intersection(&self.topic.terms).collect();
        // A description tends to hold the name. If that is one word, it may mean something else in
        // the task, so it counts only beside other words that all fit.
        if let [name] = Vec::from_iter(Topic::of(&skill.name).terms).as_slice()
            && (shared.len() == 1 || shared.len() < self.topic.terms.len())
        {
            shared.remove(name);
        }
        let shared = shared.len();
        let part_of = |topic: &Topic| shared as f64 / topic.words.max(1.0);
        let (of_task, of_description) = (part_of(&self.topic), part_of(&about));
        (of_task > 0.5 || shared >= 2 && (of_task > 0.3 || of_description > 0.6)).then_some(shared)
    }
}

/// What a text is about.
struct Topic {
    /// Its telling stems and pairs.
    terms: HashSet<String>,
    /// How many telling words it has, taking two unspaced characters for one.
    words: f64,
}

impl Topic {
    fn of(text: &str) -> Self {
        let Terms { units, pairs } = Terms::of(&without_vague_words(text));
        let tells = |unit: &String| {
            !(FILLER.contains(unit) || VAGUE.contains(unit) || unit.contains(char::is_numeric))
        };
        let (characters, mut terms): (HashSet<_>, HashSet<_>) =
            units.into_iter().filter(tells).partition(|unit| unit.starts_with(is_unspaced));
        let words = terms.len() as f64 + characters.len() as f64 / 2.0;
        terms.extend(pairs);
        Self { terms, words }
    }
}
