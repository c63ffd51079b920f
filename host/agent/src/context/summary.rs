//! Turns older rounds into a summary, with a model or without one, and loses no to-do.

use serde_json::Value;

use super::history::History;
use super::summary_text::entry;
use super::{Context, Request, escape_tags, observation};
use crate::model::{Arguments, Prompt, ToolCall, Turn};
use crate::prompts::say;
use crate::run::{Call, CallStatus, Message, PastRound, Step, Summary};

/// The most of the latest rounds that a summary leaves whole.
const WHOLE_ROUNDS: usize = 5;
/// The part of the room for history that they may take. The very latest stays in any case.
const WHOLE_SHARE: f64 = 0.5;
/// What marks a line as a to-do, when there is no model to tell.
const TO_DO_MARKS: [&str; 6] = ["todo", "to-do", "to do:", "[ ]", "待办", "待做"];

/// The rounds that are due to be summarised.
pub(crate) struct OlderRounds<'a> {
    past: Vec<PastRound<'a>>,
    steps: &'a [Step],
}

impl<'a> Context<'a> {
    /// The rounds to summarise before `request` is sent, if it is time.
    pub(crate) fn rounds_due_for_summary(&self, request: &Request) -> Option<OlderRounds<'a>> {
        let (past, steps) = self.run.unsummarized_rounds();
        let open = past.len() + steps.len();
        if self.v1 {
            return self.oldest_rounds(self.due_v1(request, open));
        }
        let dropped_past = request.fit.layout.as_ref().map_or(0, |layout| layout.dropped_turns);
        let is_full = request.history_full
            && (open > WHOLE_ROUNDS || dropped_past + request.fit.dropped_steps > 0);
        let for_room = if is_full { open.saturating_sub(self.whole_rounds()) } else { 0 };
        let for_limit = self.rounds_past_turn_limit().map_or(0, |older| older.past.len());
        self.oldest_rounds(for_room.max(dropped_past).max(for_limit))
    }

    /// With too many earlier turns, the rounds of all but the latest. Only half of the limit stays,
    /// or every further turn would cost a summary and the cache.
    pub(crate) fn rounds_past_turn_limit(&self) -> Option<OlderRounds<'a>> {
        let (limit, past) =
            (self.run.start.conversation.max_turns?, self.run.unsummarized_rounds().0);
        let turns: Vec<_> = past.split_inclusive(PastRound::ends_turn).map(<[_]>::len).collect();
        let older = (turns.len() > limit).then(|| turns.len() - limit.div_ceil(2))?;
        self.oldest_rounds(turns[..older].iter().sum())
    }

    /// The rounds that a summary on request covers.
    pub(crate) fn all_but_last_round(&self) -> Option<OlderRounds<'a>> {
        let (past, steps) = self.run.unsummarized_rounds();
        self.oldest_rounds((past.len() + steps.len()).saturating_sub(1))
    }

    fn oldest_rounds(&self, count: usize) -> Option<OlderRounds<'a>> {
        let (mut past, steps) = self.run.unsummarized_rounds();
        past.truncate(count);
        let steps = steps.get(..count - past.len())?;
        (count > 0).then_some(OlderRounds { past, steps })
    }

    /// How many of the latest rounds stay as they are.
    fn whole_rounds(&self) -> usize {
        let ((past, steps), layout) = (self.run.unsummarized_rounds(), self.whole_layout());
        let fixed = self.fixed(&layout);
        let writer = self.writer(&fixed, &layout);
        let past = past.iter().map(PastRound::turns);
        let rounds = past.chain(steps.iter().map(|step| writer.step(step, None).turns));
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
        let (opening, passages) = (self.opening(), self.placed_turns(layout));
        let mut turns = history.turns(&opening, &passages);
        turns.push(Turn::User(say!("summary/so-far").into()));
        Some(self.encode_for(&fixed, turns, None))
            .filter(|it| self.tokenizer().count_body(it) <= self.budget)
    }

    fn standalone_summary_request(&self, older: &OlderRounds<'_>) -> Option<Value> {
        let turns = older.past.iter().map(past_record);
        let steps = older.steps.iter().map(|step| {
            let calls = self.run.calls_of(step).iter().map(|call| self.call_with_result(call));
            let calls = calls.chain(step.reviews.iter().filter_map(super::review::remark));
            let calls = calls.chain(step.steering.iter().map(|it| say!("summary/task", task = it)));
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
        summary.rounds = earlier.rounds + older.past.len() + older.steps.len();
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
        let lines = (older.past.iter().flat_map(said))
            .chain(older.steps.iter().flat_map(|it| it.steering.iter().chain([&it.reply.text])))
            .flat_map(|text| text.lines());
        let is_to_do =
            |line: &&str| TO_DO_MARKS.iter().any(|mark| line.to_lowercase().contains(mark));
        summary.to_do.extend(lines.filter(is_to_do).map(entry));
        older.past.iter().for_each(|round| summary.add_past(round));
        for step in older.steps {
            let steering = step.steering.iter().map(|it| entry(&say!("summary/task", task = it)));
            summary.done.extend(steering);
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
    /// Lists a round of an earlier turn.
    fn add_past(&mut self, round: &PastRound<'_>) {
        let (task, answer) = (&round.turn.task, &round.turn.answer);
        self.done.extend((round.index == 0).then(|| entry(&say!("summary/task", task = task))));
        for message in round.messages {
            let Message::Step { reply, results } = message else { continue };
            for (call, result) in reply.calls.iter().zip(results) {
                let list = if result.failed { &mut self.uncertain } else { &mut self.done };
                list.push(entry(&format!("{:.100}", described_wish(call))));
            }
        }
        let answer = round.ends_turn().then(|| entry(&say!("summary/answer", answer = answer)));
        self.conclusions.extend(answer);
    }
}

/// The user's and the model's own words in a round of an earlier turn.
fn said<'a>(round: &PastRound<'a>) -> impl Iterator<Item = &'a String> + use<'a> {
    let replies = round.messages.iter().filter_map(|message| match message {
        Message::Step { reply, .. } => Some(&reply.text),
        Message::Answer(text) => Some(text),
        Message::User(_) | Message::Reference { .. } | Message::Attachment(_) => None,
    });
    (round.index == 0).then_some(&round.turn.task).into_iter().chain(replies)
}

/// A round of an earlier turn, as the request for a summary gives it.
fn past_record(round: &PastRound<'_>) -> String {
    let opening = round.turn.opening.iter().filter(|_| round.index == 0);
    let mut lines = Vec::new();
    for message in opening.chain(round.messages) {
        match message {
            Message::User(text) => lines.push(say!("summary/task", task = text)),
            Message::Answer(text) => lines.push(say!("summary/answer", answer = text)),
            Message::Step { reply, results } => {
                lines.push(reply.text.clone());
                lines.extend(reply.calls.iter().zip(results).map(|(call, result)| {
                    say!("summary/call", call = described_wish(call), result = result.shown())
                }));
            }
            Message::Attachment(result) => lines.push(result.shown().into_owned()),
            Message::Reference { .. } => {}
        }
    }
    lines.join("\n")
}

fn described(call: &Call) -> String {
    format!("{:.64} {}", call.name, call.args().unwrap_or(&Value::Null))
}

fn described_wish(call: &ToolCall) -> String {
    match &call.arguments {
        Arguments::Json(args) => format!("{:.64} {args}", call.name),
        Arguments::Cut(_) | Arguments::Malformed { .. } => format!("{:.64}", call.name),
    }
}
