//! Reads a summary from a model's reply, and writes it for a request.

use std::fmt;

use serde_json::Value;

use super::{escape_tags, squashed};
use crate::prompts::say;
use crate::run::Summary;

/// The most characters of one entry.
const ENTRY: usize = 300;

impl Summary {
    /// The summary in a model's reply, which may have words or a code fence around it.
    pub(crate) fn parse(reply: &str) -> Option<Self> {
        let object: Value = json5::from_str(
            reply
                .get(reply.find('{')?..=reply.rfind('}')?)
                .filter(|it| it.matches(['{', '[']).count() < 256)?,
        )
        .ok()?;
        let list = |name: &str| {
            let (_, value) = object
                .as_object()?
                .iter()
                .find(|(key, _)| squashed(key).trim_end_matches('s') == name)?;
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            Some(
                items
                    .iter()
                    .filter_map(Value::as_str)
                    .map(entry)
                    .filter(|it| !it.is_empty())
                    .collect(),
            )
        };
        let (done, to_do) = (list("done")?, list("todo")?);
        Some(Self {
            done,
            to_do,
            conclusions: list("conclusion")?,
            uncertain: list("uncertain")?,
            rounds: 0,
        })
    }

    /// Puts back each to-do of `earlier` that is now neither open nor done.
    pub(super) fn keep_to_dos_of(&mut self, earlier: &Self) {
        let accounted =
            |to_do: &&String| self.to_do.iter().chain(&self.done).any(|it| mentions(it, to_do));
        let lost: Vec<String> = earlier.to_do.iter().filter(|it| !accounted(it)).cloned().collect();
        self.to_do.splice(..0, lost);
        let mut known = std::collections::HashSet::new();
        self.to_do.retain(|to_do| known.insert(squashed(to_do)));
    }
}

/// Whether `entry` has every word of `to_do`. "Call 12" is not in "call 120".
fn mentions(entry: &str, to_do: &str) -> bool {
    let words = crate::knowledge::terms(entry);
    crate::knowledge::terms(to_do).iter().all(|word| words.contains(word))
}

/// As the model reads it.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |entries: &[String]| {
            entries.iter().map(|it| format!("\n- {}", escape_tags(it))).collect::<String>()
        };
        f.write_str(&say!(
            "summary/shown",
            done = list(&self.done),
            to_do = list(&self.to_do),
            conclusions = list(&self.conclusions),
            uncertain = list(&self.uncertain),
        ))
    }
}

pub(super) fn entry(text: &str) -> String {
    format!("{:.ENTRY$}", text.split_whitespace().collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_read_through_fences_and_spellings_but_needs_all_four_fields() {
        let reply = "Sure:\n```json\n{\"Done\": [\"a\"], \"to do\": \"b\", conclusions: [], \"uncertain\": null,}\n```";
        let summary = Summary::parse(reply).unwrap();
        assert_eq!((summary.done, summary.to_do), (vec!["a".to_owned()], vec!["b".to_owned()]));
        assert_eq!(Summary::parse("{\"done\": []}"), None);
        assert_eq!(Summary::parse("} no summary {"), None);
    }

    #[test]
    fn a_lost_to_do_is_put_back_and_a_finished_one_is_not() {
        let list = |entries: &[&str]| entries.iter().map(ToString::to_string).collect::<Vec<_>>();
        let earlier = Summary {
            to_do: list(&["call client 12", "send the report", "给客户回电"]),
            ..Summary::default()
        };
        let mut next = Summary {
            done: list(&["Did send the report."]),
            to_do: list(&["call client 120"]),
            ..Summary::default()
        };
        next.keep_to_dos_of(&earlier);
        assert_eq!(next.to_do, ["call client 12", "给客户回电", "call client 120"]);
    }
}
