//! The numbers of lists and headings. A file holds only their rules, so they are counted here.

use std::collections::HashMap;

use roxmltree::Node;

use super::xml::{attribute, children, number, value};

pub(super) const LEVELS: usize = 9;
/// Past this, letters and Roman numerals give way to digits.
const MAX_SPELLED: usize = 3999;

#[derive(Default)]
pub(super) struct Numbering {
    lists: HashMap<usize, List>,
    /// The last number at each level, for each definition. Lists that share one count together.
    counters: HashMap<usize, [Option<usize>; LEVELS]>,
}

struct List {
    definition: usize,
    levels: [Level; LEVELS],
    /// The numbers at which this list starts anew, until it has.
    restarts: [Option<usize>; LEVELS],
}

#[derive(Clone, Default)]
struct Level {
    start: usize,
    /// Such as `decimal` or `bullet`.
    format: String,
    /// Such as `%1.%2`.
    pattern: String,
}

impl Numbering {
    pub(super) fn read(root: Node) -> Self {
        let id = |node, name| attribute(node, name)?.parse::<usize>().ok();
        let definitions: HashMap<_, _> = children(root, "abstractNum")
            .filter_map(|node| Some((id(node, "abstractNumId")?, node)))
            .collect();
        let list = |node| {
            let definition = number(node, &["abstractNumId"])?;
            let base = *definitions.get(&definition)?;
            let at = |parent, name, level| {
                children(parent, name).find(|it| id(*it, "ilvl") == Some(level))
            };
            let levels = std::array::from_fn(|level| {
                let own = at(node, "lvlOverride", level).and_then(|it| children(it, "lvl").next());
                own.or_else(|| at(base, "lvl", level)).map(Level::read).unwrap_or_default()
            });
            let restarts = std::array::from_fn(|level| {
                number(at(node, "lvlOverride", level)?, &["startOverride"])
            });
            Some((id(node, "numId")?, List { definition, levels, restarts }))
        };
        Self { lists: children(root, "num").filter_map(list).collect(), counters: HashMap::new() }
    }

    /// Counts one more item, and gives its label: `2.1`, `(c)`, or an empty one for a bullet.
    pub(super) fn next(&mut self, list: usize, level: usize) -> Option<String> {
        let List { definition, levels, restarts } = self.lists.get_mut(&list)?;
        let Level { start, format, pattern } = levels.get(level)?;
        let counters = self.counters.entry(*definition).or_default();
        let following = counters[level].map_or(*start, |last| last.saturating_add(1));
        counters[level] = Some(restarts[level].take().unwrap_or(following));
        counters[level + 1..].fill(None);
        if format == "bullet" {
            return Some(String::new());
        }
        let mut label = pattern.clone();
        for (place, (counter, level)) in (1..).zip(counters.iter().zip(levels.iter())) {
            let number = spell(counter.unwrap_or(level.start), &level.format);
            label = label.replace(&format!("%{place}"), &number);
        }
        Some(label)
    }
}

impl Level {
    fn read(node: Node) -> Self {
        Self {
            start: number(node, &["start"]).unwrap_or(1),
            format: value(node, &["numFmt"]).unwrap_or_default().to_owned(),
            pattern: value(node, &["lvlText"]).unwrap_or_default().to_owned(),
        }
    }
}

fn spell(number: usize, format: &str) -> String {
    match format {
        "none" => String::new(),
        _ if !(1..=MAX_SPELLED).contains(&number) => number.to_string(),
        "lowerLetter" => letters(number),
        "upperLetter" => letters(number).to_uppercase(),
        "lowerRoman" => roman(number),
        "upperRoman" => roman(number).to_uppercase(),
        _ => number.to_string(),
    }
}

/// After z, Word goes on with aa, bb and cc.
fn letters(number: usize) -> String {
    char::from(b'a' + ((number - 1) % 26) as u8).to_string().repeat(number.div_ceil(26))
}

fn roman(mut number: usize) -> String {
    let values = [1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1];
    let mut numeral = String::new();
    for (value, digits) in values.into_iter().zip("m cm d cd c xc l xl x ix v iv i".split(' ')) {
        numeral += &digits.repeat(number / value);
        number %= value;
    }
    numeral
}
