//! The summary, the earlier turns and the steps: the layer that gives way first.

use std::borrow::Cow;
use std::collections::HashMap;

use super::fixed::Fixed;
use super::{Context, observation, squashed};
use crate::model::{Stop, ToolResult, Turn};
use crate::prompts::say;
use crate::run::{Call, CallId, CallStatus, PastTurn, Run, Step};

/// The fewest tokens that a cut result is left with.
const SMALLEST_CUT: usize = 48;
/// A result this short costs less than a note that it is a repeat.
const SHORT_RESULT: usize = 120;

/// Turns that are kept or left out together.
struct Block<'a> {
    turns: Vec<Turn<'a>>,
    cut: Vec<CallId>,
}

/// What a request holds of the run's past. The blocks are newest first.
#[derive(Default)]
pub(super) struct History<'a> {
    pub summary: Option<Turn<'a>>,
    pub dropped_steps: usize,
    dropped_turns: usize,
    /// Whether the summary covers only what came before the task.
    summary_leads: bool,
    notice: Option<Turn<'a>>,
    turns: Vec<Block<'a>>,
    steps: Vec<Block<'a>>,
}

impl<'a> History<'a> {
    /// The turns that go before the task, and those that go after it.
    pub(super) fn around_the_task(&self) -> (Vec<Turn<'a>>, Vec<Turn<'a>>) {
        let summary = |here: bool| self.summary.iter().filter(move |_| here);
        let before = summary(self.summary_leads).chain(in_order(&self.turns));
        let after = summary(!self.summary_leads).chain(&self.notice).chain(in_order(&self.steps));
        (before.cloned().collect(), after.cloned().collect())
    }

    pub(super) fn rounds(&self) -> impl Iterator<Item = &Turn<'a>> {
        in_order(&self.turns).chain(&self.notice).chain(in_order(&self.steps))
    }

    pub(super) fn cut_results(&self) -> usize {
        self.steps.iter().map(|block| block.cut.len()).sum()
    }

    /// The results as the model sees them, if they are `needed`, to look for passages in.
    pub(super) fn squashed_results(&self, needed: bool) -> String {
        let results = self.rounds().filter(|_| needed).flat_map(|turn| match turn {
            Turn::Step { results, .. } => results.as_slice(),
            Turn::User(_) | Turn::Answer(_) => &[],
        });
        results.map(|result| squashed(&result.text)).collect()
    }

    pub(super) fn left_out(&self, run: &Run) -> Vec<String> {
        let summarised = run.summary.as_ref().map_or(0, |summary| summary.rounds);
        let sorts = [
            (summarised, "older rounds: summarised"),
            (usize::from(run.summary.is_some() && self.summary.is_none()), "summary: no room"),
            (self.dropped_turns, "earlier turns: no room"),
            (self.dropped_steps, "old steps: no room"),
        ];
        let rounds = sorts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"));
        let cut = self.steps.iter().rev().flat_map(|block| &block.cut);
        rounds.chain(cut.map(|id| format!("the middle of result {id}: too long"))).collect()
    }
}

fn in_order<'b, 'a>(blocks: &'b [Block<'a>]) -> impl Iterator<Item = &'b Turn<'a>> {
    blocks.iter().rev().flat_map(|block| &block.turns)
}

/// Writes the steps of one request.
struct Scribe<'c, 'a> {
    context: &'c Context<'a>,
    fixed: &'c Fixed,
    /// For each long text that came from files, the last call that has it.
    latest: HashMap<&'a str, CallId>,
}

impl<'a> Context<'a> {
    /// Every open round, with nothing cut.
    pub(super) fn whole_history(&self, fixed: &Fixed) -> History<'a> {
        let ((turns, steps), scribe) = (self.run.open_rounds(), self.scribe(fixed));
        History {
            turns: turns.iter().rev().map(past_turn).collect(),
            steps: steps.iter().rev().map(|step| scribe.step(step, None)).collect(),
            ..self.bare_history(usize::MAX)
        }
    }

    /// The summary and as many of the newest rounds as `room` holds.
    pub(super) fn history_within(&self, fixed: &Fixed, room: usize) -> History<'a> {
        let ((turns, steps), scribe) = (self.run.open_rounds(), self.scribe(fixed));
        let mut history = self.bare_history(room / 2);
        let notice = self.measure(&[dropped_notice(self.run, steps)]);
        let notice = if notice * 3 <= room { notice } else { 0 };
        // A lone step is either there or leaves all its room to the notice.
        let reserved = if steps.len() > 1 { notice } else { 0 };
        let mut left = room.saturating_sub(reserved + self.measure(history.summary.as_slice()));

        for (age, step) in steps.iter().rev().enumerate() {
            // The model has yet to read the newest results, so they get most of the room.
            let share = match age {
                0 if steps.len() + turns.len() == 1 => left,
                0 => left * 3 / 4,
                _ => room / 4,
            };
            let (block, tokens) = scribe.squeeze(step, share);
            let Some(rest) = left.checked_sub(tokens) else { break };
            left = rest;
            history.steps.push(block);
        }
        history.dropped_steps = steps.len() - history.steps.len();
        if history.dropped_steps > 0 {
            left = 0;
            history.notice =
                (notice > 0).then(|| dropped_notice(self.run, &steps[..history.dropped_steps]));
        }
        for block in turns.iter().rev().map(past_turn) {
            let Some(rest) = left.checked_sub(self.measure(&block.turns)) else { break };
            left = rest;
            history.turns.push(block);
        }
        history.dropped_turns = turns.len() - history.turns.len();
        history
    }

    /// The summary alone, in at most `room` tokens.
    fn bare_history(&self, room: usize) -> History<'a> {
        let Some(summary) = &self.run.summary else { return History::default() };
        let text = summary.to_string();
        let text = if self.fits(&text, room) { text } else { self.clip(&text, room).into_owned() };
        History {
            summary: (room >= SMALLEST_CUT).then(|| Turn::User(text.into())),
            summary_leads: summary.rounds <= self.run.start.history.len(),
            ..History::default()
        }
    }

    /// The head and tail of `text`, in at most so many tokens.
    pub(crate) fn clip<'t>(&self, text: &'t str, tokens: usize) -> Cow<'t, str> {
        let marker = |characters: usize| {
            format!("\n{}\n", say!("context/cut-marker", characters = characters))
        };
        self.tokenizer().clip(text, tokens, &marker)
    }

    fn scribe<'c>(&'c self, fixed: &'c Fixed) -> Scribe<'c, 'a> {
        let run = self.run;
        let calls = run.open_rounds().1.iter().flat_map(|step| run.calls_of(step));
        let from_files = calls.filter(|call| call.files_read().next().is_some());
        let texts = from_files.filter_map(|call| Some((run.newest(call).output()?, call.id)));
        Scribe {
            context: self,
            fixed,
            latest: texts.filter(|(text, _)| text.len() > SHORT_RESULT).collect(),
        }
    }
}

impl<'a> Scribe<'_, 'a> {
    /// `step` and its tokens, with long results cut until it is within `share` or none can shrink.
    fn squeeze(&self, step: &'a Step, share: usize) -> (Block<'a>, usize) {
        let mut each = share.max(SMALLEST_CUT);
        loop {
            let block = self.step(step, Some(each));
            let tokens = self.context.measure(&block.turns);
            if tokens <= share || each == SMALLEST_CUT {
                return (block, tokens);
            }
            each = (each * share / tokens).min(each * 19 / 20).max(SMALLEST_CUT);
        }
    }

    /// `step` with each result in at most `each` tokens. The reply itself is never edited.
    fn step(&self, step: &'a Step, each: Option<usize>) -> Block<'a> {
        let Context { run, model, .. } = self.context;
        let mut cut = Vec::new();
        let results = run.calls_of(step).iter().map(|call| {
            let mut text = self.result(call);
            if let Some(Cow::Owned(shorter)) = each.map(|each| self.context.clip(&text, each)) {
                text = shorter.into();
                cut.push(call.id);
            }
            if let Some(at) = run.newest(call).ended.filter(|_| call.output().is_some()) {
                let stamp = say!("context/stamp", result = call.id, time = format_args!("{at:.0}"));
                text = [&text, "\n", &stamp].concat().into();
            }
            ToolResult {
                id: format!("call_{}", call.id),
                text,
                failed: call.status() != CallStatus::Ok,
            }
        });
        let reply = Turn::Step { reply: &step.reply, results: results.collect() };
        let user = |text: String| Turn::User(text.into());
        let turns = match (&step.sent_back, &step.reply.stop) {
            // An answer that was turned down goes, so that the model stands at its last sound step.
            (Some(reason), _) => {
                vec![user(say!("evidence/sent-back", reason = super::enclosed(reason)))]
            }
            (_, Stop::Unparsed(problem)) => {
                vec![reply, user(model.correction(problem, &self.fixed.tools))]
            }
            _ if !step.reply.calls.is_empty() => vec![reply],
            _ if step.reply.text.trim().is_empty() => vec![user(say!("context/empty-reply"))],
            _ => vec![reply, user(say!("context/unfinished-reply"))],
        };
        Block { turns, cut }
    }

    /// A call's result in its newest version, and only once in the request.
    fn result(&self, call: &'a Call) -> Cow<'a, str> {
        let run = self.context.run;
        let newest = run.newest(call);
        let later = newest
            .output()
            .and_then(|text| self.latest.get(text))
            .filter(|later| **later > call.id);
        let text = match (later, &newest.condensed) {
            (Some(later), _) => say!("context/same-result", result = later).into(),
            (None, Some(Some(summary))) => say!("context/condensed", text = summary).into(),
            _ => observation(run, newest),
        };
        let files = || call.outdated.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        if call.outdated.is_empty() || (newest.id != call.id && newest.output() == call.output()) {
            text
        } else if newest.id == call.id {
            say!("context/outdated", files = files()).into()
        } else {
            say!("context/refreshed", files = files(), text = text).into()
        }
    }
}

fn past_turn(past: &PastTurn) -> Block<'_> {
    let turns =
        vec![Turn::User(past.task.as_str().into()), Turn::Answer(past.answer.as_str().into())];
    Block { turns, cut: Vec::new() }
}

/// Names the last calls that were left out, so that the model does not simply make them again.
fn dropped_notice(run: &Run, dropped: &[Step]) -> Turn<'static> {
    let calls = dropped.iter().rev().flat_map(|step| run.calls_of(step).iter().rev());
    let mut last: Vec<_> =
        calls.take(3).map(|it| format!("{:.64} ({})", it.name, it.status())).collect();
    last.reverse();
    Turn::User(say!("context/dropped-steps", steps = dropped.len(), calls = last.join(", ")).into())
}
