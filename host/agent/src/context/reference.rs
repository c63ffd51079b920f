//! The retrieved passages, set apart from the user's words and from tool output.

use serde_json::json;

use super::{Context, escape_tags};
use crate::knowledge::Passage;
use crate::model::Turn;
use crate::prompts::say;
use crate::run::{Call, Layout, Placement, Run};

/// The passages of the latest search that a request has room to add.
pub(super) struct NewPassages<'a> {
    /// Each with its rank.
    pub passages: Vec<(usize, &'a Passage)>,
    /// How many passages of the search the model then sees, counted from the best.
    pub visible: usize,
    /// The others, each with the reason.
    left_out: Vec<(&'a Passage, &'static str)>,
    /// Whether to name the retrieved files that someone else has edited during the run.
    conflicts: bool,
}

impl<'a> Context<'a> {
    /// The best passages that fit both their share and `room`.
    pub(super) fn material(&self, room: usize) -> NewPassages<'a> {
        let room = room.min(self.passages_share());
        let material = self.best_within(room, &[], |_| false);
        let has_room = self.conflicts().len() <= room || !material.passages.is_empty();
        NewPassages { conflicts: has_room && !self.run.edited.is_empty(), ..material }
    }

    /// The best passages that `layout` does not have yet, as far as their share goes.
    pub(super) fn new_material(&self, layout: &Layout) -> NewPassages<'a> {
        let run = self.run;
        let placed: Vec<_> =
            layout.placements.iter().flat_map(|it| it.passages(&run.searches)).collect();
        // The model knows what it wrote, and would be sent the file again after every edit.
        let changes = || run.calls.iter().filter_map(Call::landed).flat_map(|it| &it.changes);
        let is_own = |passage: &Passage| changes().any(|change| change.path == passage.path);
        self.best_within(self.passages_share(), &placed, is_own)
    }

    fn best_within(
        &self,
        room: usize,
        placed: &[&Passage],
        is_own: impl Fn(&Passage) -> bool,
    ) -> NewPassages<'a> {
        let mut material = NewPassages {
            passages: Vec::new(),
            visible: 0,
            left_out: Vec::new(),
            conflicts: false,
        };
        let (mut text, mut full) = (placed.iter().map(|it| shown(it)).collect::<String>(), false);
        let earlier: Vec<_> = self.run.past_passages().collect();
        for (rank, passage) in self.run.searches.last().into_iter().flatten().enumerate() {
            if placed.iter().chain(&earlier).any(|it| it.says_the_same_as(passage)) {
                // It stays where it is.
            } else if is_own(passage) {
                material.left_out.push((passage, "the run wrote this file"));
            } else {
                text += &shown(passage);
                full = full || !self.fits(&text, room);
                if full {
                    material.left_out.push((passage, "no room in the passages' share"));
                } else {
                    material.passages.push((rank, passage));
                }
            }
            material.visible += usize::from(material.left_out.is_empty());
        }
        material
    }

    fn passages_share(&self) -> usize {
        self.share(
            self.run.start.briefing.rag_weight.unwrap_or(self.settings.budget.shares.passages),
        )
    }

    /// The passages of `layout`, each turn with the step that it goes before.
    pub(super) fn placed_turns(&self, layout: &Layout) -> Vec<(usize, Turn<'a>)> {
        layout.placements.iter().map(|it| (it.before, self.placed_turn(it))).collect()
    }

    pub(super) fn placed_turn(&self, placement: &Placement) -> Turn<'a> {
        Turn::User(self.placed_text(placement).into())
    }

    pub(super) fn placed_text(&self, placement: &Placement) -> String {
        let passages = placement.passages(&self.run.searches).map(shown);
        let parts: Vec<_> = passages.chain(placement.conflicts.then(|| self.conflicts())).collect();
        say!("context/reference", material = parts.join("\n"))
    }

    fn conflicts(&self) -> String {
        let files: Vec<_> = self.run.edited.iter().map(ToString::to_string).collect();
        say!("context/edited", files = escape_tags(&files.join(", ")))
    }
}

impl NewPassages<'_> {
    /// The passages whose text no result `repeats`, at the end of `run`'s next request.
    pub(super) fn placement(&self, run: &Run, repeats: impl Fn(&str) -> bool) -> Option<Placement> {
        let fresh = self.passages.iter().filter(|(_, passage)| !repeats(&passage.text));
        let ranks: Vec<_> = fresh.map(|(rank, _)| *rank).collect();
        (self.conflicts || !ranks.is_empty()).then(|| Placement {
            before: run.steps.len(),
            search: run.searches.len().saturating_sub(1),
            ranks,
            conflicts: self.conflicts,
        })
    }

    pub(super) fn left_out(&self, repeats: impl Fn(&str) -> bool) -> Vec<String> {
        let repeated = self.passages.iter().filter(|(_, passage)| repeats(&passage.text));
        let all = repeated.map(|(_, it)| (*it, "already in a result")).chain(self.left_out.clone());
        all.map(|(passage, why)| format!("a passage of {}: {why}", passage.path)).collect()
    }
}

fn shown(passage: &Passage) -> String {
    let quoted = |text: &str| escape_tags(&json!(text).to_string());
    say!(
        "context/passage",
        path = quoted(passage.path.as_str()),
        heading = quoted(&passage.heading),
        version = passage.version,
        modified = format!("{:.0}", passage.modified),
        text = escape_tags(passage.text.trim()),
    )
}

/// The letters and digits of `text` in lower case, so that layout, markup and JSON escapes do not
/// hide that one text is in another. A mark between two digits is part of a number, and stays.
pub(crate) fn squashed(text: &str) -> String {
    let characters: Vec<char> =
        text.replace("\\n", " ").replace("\\t", " ").replace("\\r", " ").chars().collect();
    let digit = |place: Option<usize>| {
        place.and_then(|it| characters.get(it)).is_some_and(char::is_ascii_digit)
    };
    let in_number = |place: usize, c: char| {
        !c.is_whitespace() && digit(place.checked_sub(1)) && digit(Some(place + 1))
    };
    let kept = characters
        .iter()
        .enumerate()
        .filter(|(place, c)| c.is_alphanumeric() || in_number(*place, **c));
    kept.flat_map(|(_, c)| c.to_lowercase()).collect()
}
