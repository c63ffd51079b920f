//! Writes one step into a request: the reply, and its results whole or cut.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashMap;

use super::fixed::Fixed;
use super::tools::pager_marker;
use super::{Context, escape_tags, observation, review};
use crate::model::{Stop, ToolResult, Turn};
use crate::prompts::say;
use crate::run::{Call, CallId, CallStatus, Layout, Step};

/// The fewest tokens that a cut result is left with, its marker included.
const SMALLEST_CUT: usize = 48;
/// What a marker takes more when it spells out a call of the pager.
const PAGER_CALL: usize = 32;
/// A result this short costs less than a note that it is a repeat.
const SHORT_RESULT: usize = 120;

/// The turns of one step, and the results that lost their middle.
pub(super) struct Block<'a> {
    pub turns: Vec<Turn<'a>>,
    pub cut: Vec<CallId>,
}

/// Writes the steps of one request.
pub(super) struct StepWriter<'c, 'a> {
    context: &'c Context<'a>,
    fixed: &'c Fixed<'c>,
    pager: bool,
    /// For each long text that came from files, the one call that shows it.
    holders: HashMap<&'a str, CallId>,
}

impl<'a> Context<'a> {
    pub(super) fn writer<'c>(&'c self, fixed: &'c Fixed, layout: &Layout) -> StepWriter<'c, 'a> {
        let run = self.run;
        let texts = |steps: Range<usize>| {
            let calls = run.steps.get(steps).into_iter().flatten().flat_map(|it| run.calls_of(it));
            let from_files = calls.filter(|call| call.files_read().next().is_some());
            let is_shown = |call: &&Call| {
                self.v1 || call.outdated.is_empty() || run.newest(call).id != call.id
            };
            let texts = from_files
                .filter(is_shown)
                .filter_map(|call| Some((run.newest(call).output()?, call.id)));
            texts.filter(|(text, _)| text.len() > SHORT_RESULT)
        };
        // A compaction keeps the last copy of a text. After it, the copy that was sent stays.
        let added = texts(layout.compacted_at..layout.steps.end).rev();
        let holders = added.chain(texts(layout.steps.start..layout.compacted_at)).collect();
        StepWriter { context: self, fixed, pager: layout.pager, holders }
    }
}

impl<'a> StepWriter<'_, 'a> {
    /// Cuts the long results of `step` until it is within `share` or none can shrink. Returns the
    /// tokens that each result may then have, if any was cut, and the tokens of the step.
    pub(super) fn truncate_results(&self, step: &'a Step, share: usize) -> (Option<usize>, usize) {
        let smallest = SMALLEST_CUT + if self.pager && !self.context.v1 { PAGER_CALL } else { 0 };
        let mut each = share.max(smallest);
        loop {
            let block = self.step(step, Some(each));
            let tokens = self.context.measure(&block.turns);
            if tokens <= share || each == smallest {
                return (Some(each).filter(|_| !block.cut.is_empty()), tokens);
            }
            each = (each * share / tokens).min(each * 19 / 20).max(smallest);
        }
    }

    /// `step` with each result in at most `each` tokens. The reply itself is never edited.
    pub(super) fn step(&self, step: &'a Step, each: Option<usize>) -> Block<'a> {
        let Context { run, encoder, v1, .. } = self.context;
        let mut cut = Vec::new();
        let results = run.calls_of(step).iter().map(|call| {
            let (mut text, number) = (self.result(call), run.result_number(call.id));
            if let Some(Cow::Owned(shorter)) = each.map(|each| self.cut(call, &text, each)) {
                text = shorter.into();
                cut.push(call.id);
            }
            if let Some(at) = run.newest(call).ended.filter(|_| call.output().is_some()) {
                let stamp = say!("context/stamp", result = number, time = format_args!("{at:.0}"));
                text = [&text, "\n", &stamp].concat().into();
            }
            ToolResult {
                id: format!("call_{number}"),
                text,
                failed: call.status() != CallStatus::Ok,
            }
        });
        let reply = Turn::Step { reply: &step.reply, results: results.collect() };
        let user = |text: String| Turn::User(text.into());
        let mut turns = match (&step.sent_back, &step.reply.stop) {
            // An answer that was turned down goes, so that the model stands at its last sound step.
            (Some(reason), _) => {
                vec![user(say!("evidence/sent-back", reason = escape_tags(reason)))]
            }
            (_, Stop::Unparsed(problem)) => {
                vec![reply, user(encoder.correction(problem, &self.fixed.tools))]
            }
            _ if !step.reply.calls.is_empty() => {
                [reply].into_iter().chain(self.reminder()).collect()
            }
            (_, Stop::Refused) if !v1 => Vec::new(),
            _ if step.reply.text.trim().is_empty() => vec![user(say!("context/empty-reply"))],
            (_, Stop::Complete) if !step.reviews.is_empty() => vec![reply],
            _ => vec![reply, user(say!("context/unfinished-reply"))],
        };
        turns.extend(step.reviews.iter().filter_map(review::remark).map(user));
        turns.extend(self.context.added_during(step));
        Block { turns, cut }
    }

    /// Without it, the embedded model takes its first result for the end of the task. If the
    /// task is quoted too, it starts again from the beginning.
    fn reminder(&self) -> Option<Turn<'a>> {
        self.context.model.is_embedded().then(|| Turn::User(say!("context/reminder").into()))
    }

    /// The head and tail of `text`, around a marker that says how to get the rest of the result.
    fn cut<'t>(&self, call: &Call, text: &'t str, tokens: usize) -> Cow<'t, str> {
        let context = self.context;
        let whole = observation(context.run, context.run.newest(call));
        let Some(note) = text.strip_suffix(&*whole).filter(|_| !context.v1) else {
            return context.clip(text, tokens);
        };
        let note = note.chars().count();
        context.tokenizer().clip_range(text, tokens, &|missing| {
            let [from, to] = [missing.start, missing.end].map(|at| at.saturating_sub(note));
            let marker = if self.pager {
                pager_marker(context.run.result_number(call.id), from..to)
            } else {
                say!("context/cut-result-unpaged", characters = to - from, from = from, to = to)
            };
            format!("\n{marker}\n")
        })
    }

    /// A call's result in its newest version, and only once in the request.
    fn result(&self, call: &'a Call) -> Cow<'a, str> {
        let run = self.context.run;
        let newest = run.newest(call);
        let holder = newest.output().and_then(|text| self.holders.get(text));
        let from_files = call.files_read().next().is_some();
        let text = match (holder, &newest.condensed) {
            (Some(later), _) if *later > call.id && (from_files || self.context.v1) => {
                say!("context/same-result", result = run.result_number(*later)).into()
            }
            (Some(earlier), _) if *earlier < call.id && from_files => {
                say!("context/same-result-above", result = run.result_number(*earlier)).into()
            }
            (_, Some(Some(summary))) => say!("context/condensed", text = summary).into(),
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
