//! Builds each request from the run's state, within a hard budget.
//!
//! The system prompt, the task and the tool definitions are never cut. What gives way, in order:
//! the middle of long results, earlier turns of the conversation, and old steps. What is counted
//! is the very body that will be sent.

mod budget;
mod observation;

use std::borrow::Cow;

use serde_json::Value;

pub use self::budget::Budget;
pub use self::observation::observation;
use crate::model::{Model, Prompt, Stop, Tokenizer, ToolResult, ToolSpec, Turn};
use crate::prompts::say;
use crate::run::{CallStatus, Fit, Goal, Run, Step};

/// The fewest tokens that a cut result is left with.
const SMALLEST_CUT: usize = 24;

/// What a request is built from, besides the run.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) model: &'a Model,
    pub(crate) tokenizer: &'a Tokenizer,
    pub(crate) system: &'a str,
    pub(crate) tools: &'a [ToolSpec],
    pub(crate) budget: usize,
}

/// A body that fits.
pub(crate) struct Request {
    pub(crate) body: Value,
    pub(crate) fit: Fit,
}

/// What is never cut does not fit.
#[derive(Debug, thiserror::Error)]
#[error(
    "the system prompt, the task and the tool definitions take {tokens} tokens, {} more than the \
     budget of {budget}; raise `context.max_context_tokens`, shorten them, or turn tools off",
    .tokens - .budget
)]
pub(crate) struct TooBig {
    tokens: usize,
    budget: usize,
}

/// Turns that are kept or left out together.
struct Block<'a> {
    turns: Vec<Turn<'a>>,
    cut_results: usize,
}

/// What a request holds besides its fixed part, newest first.
#[derive(Default)]
struct Selection<'a> {
    steps: Vec<Block<'a>>,
    history: Vec<Block<'a>>,
    /// Whether there is room to tell the model that steps were left out.
    notice: bool,
}

impl<'a> Context<'a> {
    /// The next request of `run`.
    pub(crate) fn build(&self, run: &'a Run) -> Result<Request, TooBig> {
        // Once steps have been dropped the whole run will not fit again, and trying would make
        // each step slower than the last.
        if run.steps.last().is_none_or(|step| step.fit.dropped_steps == 0) {
            let steps = run.steps.iter().rev().map(|step| self.step(run, step, None)).collect();
            let all = Selection { steps, history: history(run).collect(), notice: false };
            if let Some(request) = self.assemble(run, &all) {
                return Ok(request);
            }
        }
        let fixed = self.fixed_tokens(run);
        let too_big = TooBig { tokens: fixed.max(self.budget), budget: self.budget };
        let Some(mut room) = self.budget.checked_sub(fixed) else { return Err(too_big) };
        // Blocks are measured one by one, which can be a little short of their cost together.
        loop {
            match self.assemble(run, &self.select(run, room)) {
                Some(request) => return Ok(request),
                None if room == 0 => return Err(too_big),
                None => room = room * 9 / 10,
            }
        }
    }

    /// The size of a request with nothing in it that could be cut.
    pub(crate) fn fixed_tokens(&self, run: &Run) -> usize {
        self.tokenizer.count_body(&self.encode(vec![task(run)]))
    }

    fn select(&self, run: &'a Run, room: usize) -> Selection<'a> {
        let notice = self.measure(&[dropped_notice(run, run.steps.len())]);
        let mut selection = Selection { notice: notice * 2 <= room, ..Selection::default() };
        let mut left = room - if selection.notice { notice } else { 0 };

        for (age, step) in run.steps.iter().rev().enumerate() {
            // The model has yet to read the newest results, so they get most of the room.
            let share = match age {
                0 if run.steps.len() == 1 && run.start.history.is_empty() => left,
                0 => left * 3 / 4,
                _ => room / 4,
            };
            let (block, tokens) = self.squeeze(run, step, share);
            let Some(rest) = left.checked_sub(tokens) else { return selection };
            left = rest;
            selection.steps.push(block);
        }
        for block in history(run) {
            let Some(rest) = left.checked_sub(self.measure(&block.turns)) else { break };
            left = rest;
            selection.history.push(block);
        }
        selection
    }

    /// `step` and its tokens, with long results cut until it is within `share` or none can shrink.
    fn squeeze(&self, run: &'a Run, step: &'a Step, share: usize) -> (Block<'a>, usize) {
        let mut each = share.max(SMALLEST_CUT);
        loop {
            let block = self.step(run, step, Some(each));
            let tokens = self.measure(&block.turns);
            if tokens <= share || each == SMALLEST_CUT {
                return (block, tokens);
            }
            each = (each * share / tokens).min(each * 19 / 20).max(SMALLEST_CUT);
        }
    }

    /// `step` with each result in at most `each` tokens. The reply itself is never edited.
    fn step(&self, run: &'a Run, step: &'a Step, each: Option<usize>) -> Block<'a> {
        let marker = |characters: usize| {
            format!("\n{}\n", say!("context/cut-marker", characters = characters))
        };
        let mut cut_results = 0;
        let results = run.calls_of(step).iter().map(|call| {
            let mut text = observation(run, call);
            if let Some(Cow::Owned(cut)) =
                each.map(|each| self.tokenizer.clip(&text, each, &marker))
            {
                text = cut.into();
                cut_results += 1;
            }
            ToolResult {
                id: format!("call_{}", call.id),
                text,
                failed: call.status() != CallStatus::Ok,
            }
        });
        let mut turns = vec![Turn::Step { reply: &step.reply, results: results.collect() }];
        if let Stop::Unparsed(problem) = &step.reply.stop {
            turns.push(Turn::User(self.model.correction(problem, self.tools).into()));
        } else if step.reply.calls.is_empty() && step.reply.text.trim().is_empty() {
            // Servers refuse an empty assistant message.
            turns = vec![Turn::User(say!("context/empty-reply").into())];
        } else if step.reply.calls.is_empty() {
            turns.push(Turn::User(say!("context/unfinished-reply").into()));
        }
        Block { turns, cut_results }
    }

    /// The request that `selection` makes, if it fits.
    fn assemble(&self, run: &'a Run, selection: &Selection<'a>) -> Option<Request> {
        let in_order = |blocks: &[Block<'a>]| -> Vec<Turn<'a>> {
            blocks.iter().rev().flat_map(|block| block.turns.iter().cloned()).collect()
        };
        let dropped_steps = run.steps.len() - selection.steps.len();
        let mut turns = in_order(&selection.history);
        turns.push(task(run));
        if selection.notice && dropped_steps > 0 {
            turns.push(dropped_notice(run, dropped_steps));
        }
        turns.extend(in_order(&selection.steps));
        let body = self.encode(turns);

        // No token is shorter than a byte, which spares most runs the loading of a tokenizer.
        let tokens =
            (body.to_string().len() > self.budget).then(|| self.tokenizer.count_body(&body));
        let fit = Fit {
            budget: self.budget,
            tokens,
            cut_results: selection.steps.iter().map(|block| block.cut_results).sum(),
            dropped_steps,
            dropped_turns: run.start.history.len() - selection.history.len(),
        };
        tokens.is_none_or(|tokens| tokens <= self.budget).then_some(Request { body, fit })
    }

    fn encode(&self, turns: Vec<Turn<'_>>) -> Value {
        self.model.encode(&Prompt { system: self.system, tools: self.tools, turns })
    }

    /// What `turns` add to a request.
    fn measure(&self, turns: &[Turn<'_>]) -> usize {
        let tokens = |turns: &[Turn<'_>]| {
            let turns = [&[Turn::User(".".into())], turns].concat();
            self.tokenizer.count_body(&self.model.encode(&Prompt {
                system: ".",
                tools: &[],
                turns,
            }))
        };
        tokens(turns).saturating_sub(tokens(&[]))
    }
}

/// The operator's system prompt, or the default, followed by the rules of the loop.
pub(crate) fn system_prompt(own: Option<&str>) -> String {
    let opening = own.map_or_else(|| say!("system"), |own| own.trim_end().to_owned());
    format!("{opening}\n\n{}", say!("loop"))
}

fn task(run: &Run) -> Turn<'_> {
    Turn::User(match &run.start.goal {
        Goal::Task(task) => task.into(),
        call @ Goal::Call { .. } => call.to_string().into(),
    })
}

/// The earlier turns of the conversation, newest first.
fn history(run: &Run) -> impl Iterator<Item = Block<'_>> {
    run.start.history.iter().rev().map(|past| Block {
        turns: vec![
            Turn::User(past.task.as_str().into()),
            Turn::Answer(past.answer.as_str().into()),
        ],
        cut_results: 0,
    })
}

/// Names the last calls that were left out, so that the model does not simply make them again.
fn dropped_notice(run: &Run, steps: usize) -> Turn<'static> {
    let calls = run.steps.iter().take(steps).rev().flat_map(|step| run.calls_of(step).iter().rev());
    let mut last: Vec<_> =
        calls.take(3).map(|it| format!("{:.64} ({})", it.name, it.status())).collect();
    last.reverse();
    Turn::User(say!("context/dropped-steps", steps = steps, calls = last.join(", ")).into())
}
