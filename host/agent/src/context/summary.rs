//! Turns older rounds into a summary, with a model or without one, and loses no to-do.

use std::fmt;

use serde_json::Value;

use super::history::History;
use super::{Context, Request, escape_tags, observation, squashed};
use crate::model::{Prompt, Turn};
use crate::prompts::say;
use crate::run::{Call, CallStatus, PastTurn, Step, Summary};

/// The most of the latest rounds that a summary leaves whole.
const WHOLE_ROUNDS: usize = 5;
/// The part of the room for history that they may take. The very latest stays in any case.
const WHOLE_SHARE: f64 = 0.5;
/// The most characters of one entry.
const ENTRY: usize = 300;
/// What marks a line as a to-do, when there is no model to tell.
const TO_DO_MARKS: [&str; 6] = ["todo", "to-do", "to do:", "[ ]", "待办", "待做"];

/// The rounds that are due to be summarised.
pub(crate) struct OlderRounds<'a> {
    turns: &'a [PastTurn],
    steps: &'a [Step],
}

impl<'a> Context<'a> {
    /// The rounds to summarise before `request` is sent, if it is time.
    pub(crate) fn rounds_due_for_summary(&self, request: &Request) -> Option<OlderRounds<'a>> {
        let (turns, steps) = self.run.unsummarized_rounds();
        let open = turns.len() + steps.len();
        let drops_a_round = request.fit.dropped_steps > 0
            || request.fit.layout.as_ref().is_some_and(|layout| layout.dropped_turns > 0);
        let older = if self.v1 {
            self.due_v1(request, open)
        } else if request.history_full && (open > WHOLE_ROUNDS || drops_a_round) {
            open.saturating_sub(self.whole_rounds())
        } else {
            0
        };
        let of_turns = older.min(turns.len());
        (older > 0)
            .then(|| OlderRounds { turns: &turns[..of_turns], steps: &steps[..older - of_turns] })
    }

    /// How many of the latest rounds stay as they are.
    fn whole_rounds(&self) -> usize {
        let ((turns, steps), layout) = (self.run.unsummarized_rounds(), self.whole_layout());
        let fixed = self.fixed(&layout);
        let writer = self.writer(&fixed, &layout);
        let turns = turns.iter().map(|turn| turn.turns().to_vec());
        let rounds = turns.chain(steps.iter().map(|step| writer.step(step, None).turns));
        let room = self.room(&fixed).unwrap_or(0) as f64 * WHOLE_SHARE;
        self.newest_within(rounds, room as usize).clamp(1, WHOLE_ROUNDS)
    }

    /// The request that asks for the summary.
    pub(crate) fn summary_request(&self, older: &OlderRounds<'_>) -> Option<Value> {
        self.cached_summary_request().or_else(|| self.standalone_summary_request(older))
    }

    /// The cheap way to ask, since all but the question is cached.
    fn cached_summary_request(&self) -> Option<Value> {
        let layout = self.previous_layout().filter(|it| it.summary_cut.is_none())?;
        let fixed = self.fixed(layout);
        let history = Some(self.history(&fixed, layout)).filter(History::is_complete)?;
        let mut turns = history.turns(self.task(), &self.placed_turns(layout));
        turns.push(Turn::User(say!("summary/so-far").into()));
        Some(self.encode(&fixed, turns)).filter(|it| self.tokenizer().count_body(it) <= self.budget)
    }

    fn standalone_summary_request(&self, older: &OlderRounds<'_>) -> Option<Value> {
        let turns =
            older.turns.iter().map(|it| say!("summary/turn", task = it.task, answer = it.answer));
        let steps = older.steps.iter().map(|step| {
            let calls = self.run.calls_of(step).iter().map(|call| self.call_with_result(call));
            [step.reply.text.clone()].into_iter().chain(calls).collect::<Vec<_>>().join("\n")
        });
        let earlier = self.run.summary.as_ref().map(|it| format!("{it}\n")).unwrap_or_default();
        self.side_request(
            &say!("summary/request"),
            &earlier,
            &turns.chain(steps).collect::<Vec<_>>(),
        )
    }

    /// The request that asks for the summary of one long result.
    pub(crate) fn condense_request(&self, call: &Call) -> Option<Value> {
        self.side_request(&say!("summary/result-request"), "", &[self.call_with_result(call)])
    }

    fn call_with_result(&self, call: &Call) -> String {
        let newest = self.run.newest(call);
        let stale = newest.id == call.id && !call.outdated.is_empty();
        let result = if stale { "".into() } else { observation(self.run, newest) };
        say!("summary/call", call = described(call), result = result)
    }

    /// A request without tools that keeps to the budget: each of `parts` is cut as far as need be.
    fn side_request(&self, system: &str, whole: &str, parts: &[String]) -> Option<Value> {
        let task = self.run.start.goal.to_string();
        let task = self.clip(&task, self.budget / 8);
        let mut each = self.budget;
        while each >= 16 {
            let record: Vec<_> =
                parts.iter().map(|part| escape_tags(&self.clip(part, each))).collect();
            let text = say!(
                "summary/material",
                task = task,
                earlier = whole,
                record = record.join("\n\n")
            );
            let turns = vec![Turn::User(text.into())];
            let body = self.encoder.encode(&Prompt { system, tools: &[], turns }, None);
            if self.tokenizer().count_body(&body) <= self.budget {
                return Some(body);
            }
            each = each * 3 / 4;
        }
        None
    }

    /// The next summary: the model's `reply` if that is one, or else a plain digest.
    pub(crate) fn summarize(&self, older: &OlderRounds<'_>, reply: Option<Summary>) -> Summary {
        let earlier = self.run.summary.clone().unwrap_or_default();
        let mut summary =
            reply.unwrap_or_else(|| self.summary_without_model(older, earlier.clone()));
        summary.rounds = earlier.rounds + older.turns.len() + older.steps.len();
        summary.keep_to_dos_of(&earlier);

        // To-dos are never trimmed. Of the rest, the oldest entry of the longest list goes first.
        let share = self.share(self.settings.budget.shares.summary);
        while !self.fits(&summary.to_string(), share) {
            let lists = [&mut summary.uncertain, &mut summary.conclusions, &mut summary.done];
            let Some(longest) =
                lists.into_iter().filter(|it| !it.is_empty()).max_by_key(|it| it.len())
            else {
                break;
            };
            longest.drain(..longest.len().div_ceil(8));
        }
        summary
    }

    /// Takes to-dos only from the user's and the model's own words, never from a tool's.
    fn summary_without_model(&self, older: &OlderRounds<'_>, mut summary: Summary) -> Summary {
        let said = older.turns.iter().flat_map(|it| [&it.task, &it.answer]);
        let lines = said
            .chain(older.steps.iter().map(|step| &step.reply.text))
            .flat_map(|text| text.lines());
        let is_to_do =
            |line: &&str| TO_DO_MARKS.iter().any(|mark| line.to_lowercase().contains(mark));
        summary.to_do.extend(lines.filter(is_to_do).map(entry));
        for turn in older.turns {
            summary.done.push(entry(&format!("{:.120} -> {:.120}", turn.task, turn.answer)));
        }
        for step in older.steps {
            summary.conclusions.extend(
                Some(entry(&step.reply.text))
                    .filter(|it| !it.is_empty() && !is_to_do(&it.as_str())),
            );
            for call in self.run.calls_of(step) {
                let list = if call.status() == CallStatus::Ok {
                    &mut summary.done
                } else {
                    &mut summary.uncertain
                };
                list.push(entry(&format!("{:.100} ({})", described(call), call.status())));
            }
        }
        summary
    }
}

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
    fn keep_to_dos_of(&mut self, earlier: &Self) {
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

fn described(call: &Call) -> String {
    format!("{:.64} {}", call.name, call.args().unwrap_or(&Value::Null))
}

fn entry(text: &str) -> String {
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
