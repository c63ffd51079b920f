//! The retrieved passages, set apart from the user's words and from tool output.

use serde_json::json;

use super::{Context, enclosed};
use crate::knowledge::Passage;
use crate::model::Turn;
use crate::prompts::say;

/// The passages that a request has room for.
pub(super) struct Material<'a> {
    pub passages: &'a [Passage],
    without_room: &'a [Passage],
    /// The retrieved files that were edited during the run.
    edited: Option<String>,
}

impl<'a> Context<'a> {
    /// The best passages that fit both their share and `room`.
    pub(super) fn material(&self, room: usize) -> Material<'a> {
        let all = self.run.reference.as_ref().map_or(&[][..], |it| &it.passages);
        let part = self.run.start.briefing.rag_weight.unwrap_or(self.agent.budget.shares.passages);
        let room = room.min(self.share(part));
        let fits =
            |count: &usize| self.fits(&all[..*count].iter().map(shown).collect::<String>(), room);
        let (passages, without_room) = all.split_at((1..=all.len()).take_while(fits).count());

        let edited: Vec<_> = self.run.edited.iter().map(ToString::to_string).collect();
        let edited = Some(say!("context/edited", files = enclosed(&edited.join(", "))))
            .filter(|note| !edited.is_empty() && (note.len() <= room || !passages.is_empty()));
        Material { passages, without_room, edited }
    }
}

impl Material<'_> {
    /// The passages whose text no result `repeats`, as the last turn of a request.
    pub(super) fn turn(&self, repeats: impl Fn(&str) -> bool) -> Option<Turn<'static>> {
        let fresh = self.passages.iter().filter(|passage| !repeats(&passage.text));
        let parts: Vec<String> = fresh.map(shown).chain(self.edited.clone()).collect();
        (!parts.is_empty())
            .then(|| Turn::User(say!("context/reference", material = parts.join("\n")).into()))
    }

    pub(super) fn left_out(&self, repeats: impl Fn(&str) -> bool) -> Vec<String> {
        let repeated = self
            .passages
            .iter()
            .filter(|it| repeats(&it.text))
            .map(|it| (it, "already in a result"));
        let all = repeated
            .chain(self.without_room.iter().map(|it| (it, "no room in the passages' share")));
        all.map(|(passage, why)| format!("a passage of {}: {why}", passage.path)).collect()
    }
}

fn shown(passage: &Passage) -> String {
    let quoted = |text: &str| enclosed(&json!(text).to_string());
    say!(
        "context/passage",
        path = quoted(passage.path.as_str()),
        heading = quoted(&passage.heading),
        version = passage.version,
        modified = format!("{:.0}", passage.modified),
        text = enclosed(passage.text.trim()),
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
