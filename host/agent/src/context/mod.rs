//! Builds each request from the run's state, within a hard budget.
//!
//! A request has layers: the [`fixed`] part and its [`tools`], the task, the [`history`], and last
//! the [`reference`] material. What changes least comes first, so that a provider's prompt cache
//! hits. Each layer keeps to its share, and history gives way first. What is counted is the very
//! body that will be sent.

mod budget;
mod fixed;
mod history;
mod observation;
mod reference;
mod relevance;
pub(crate) mod summary;
pub(crate) mod tools;

use serde_json::{Value, json};

pub use self::budget::{Budget, Shares};
pub use self::fixed::Example;
use self::fixed::Fixed;
use self::history::History;
pub use self::observation::observation;
use self::reference::Material;
pub(crate) use self::reference::squashed;
use crate::driver::Agent;
use crate::model::{Model, Prompt, Tokenizer, ToolSpec, Turn};
use crate::run::{Fit, Layers, Run};

/// What the next request of a run is built from.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) agent: &'a Agent,
    pub(crate) run: &'a Run,
    pub(crate) model: &'a Model,
    /// Every tool that the gate has.
    pub(crate) tools: &'a [ToolSpec],
    pub(crate) budget: usize,
}

/// A body that fits.
pub(crate) struct Request {
    pub(crate) body: Value,
    /// Its size as it is sent.
    pub(crate) bytes: usize,
    pub(crate) fit: Fit,
    /// The tools that it offers.
    pub(crate) tools: Vec<ToolSpec>,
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

impl<'a> Context<'a> {
    /// The next request.
    pub(crate) fn build(&self) -> Result<Request, TooBig> {
        let fixed = self.fixed();
        let request = match self.fill(&fixed) {
            Err(_) if !fixed.examples.is_empty() => return self.fill(&fixed.without_examples()),
            built => built?,
        };
        // The way to page a result back in is offered from the first cut on, if there is room.
        let wants_pager = request.fit.cut_results > 0 && !fixed.has_pager();
        let paged = wants_pager.then(|| self.fill(&fixed.with_pager()).ok()).flatten();
        Ok(paged
            .filter(|it| it.fit.dropped_steps < self.run.open_rounds().1.len())
            .unwrap_or(request))
    }

    /// The size of a request with nothing in it that could be cut.
    pub(crate) fn fixed_tokens(&self) -> usize {
        self.floor(&self.fixed().without_examples())
    }

    fn floor(&self, fixed: &Fixed) -> usize {
        self.tokenizer().count_body(&self.encode(fixed, vec![self.task()]))
    }

    fn fill(&self, fixed: &Fixed) -> Result<Request, TooBig> {
        let material = self.material(usize::MAX);
        // Once steps have been dropped they will not all fit again until a summary takes some.
        let hopeless = self.run.steps.last().is_some_and(|step| step.fit.dropped_steps > 0)
            && self.run.open_rounds().1.len() > summary::WHOLE_ROUNDS;
        if !hopeless
            && let Some(request) = self.assemble(fixed, &self.whole_history(fixed), &material)
        {
            return Ok(request);
        }
        let floor = self.floor(fixed);
        let too_big = TooBig { tokens: floor.max(self.budget), budget: self.budget };
        let Some(mut room) = self.budget.checked_sub(floor) else { return Err(too_big) };
        // The parts are measured one by one, which can be a little short of their cost together.
        loop {
            // The newest results are input too, so passages never take more than half from them.
            let material = self.material(if self.run.steps.is_empty() { room } else { room / 2 });
            let left = room.saturating_sub(self.measure(material.turn(|_| false).as_slice()));
            match self.assemble(fixed, &self.history_within(fixed, left), &material) {
                Some(request) => return Ok(request),
                None if room == 0 => return Err(too_big),
                None => room = room * 9 / 10,
            }
        }
    }

    /// The request that these layers make, if it fits.
    fn assemble(
        &self,
        fixed: &Fixed,
        history: &History<'a>,
        material: &Material<'a>,
    ) -> Option<Request> {
        let shown = history.squashed_results(!material.passages.is_empty());
        let repeats = |text: &str| shown.contains(&squashed(text.trim_matches('…')));
        let (before, after) = history.around_the_task();
        let passages = material.turn(repeats);
        let body =
            self.encode(fixed, [&before, &[self.task()][..], &after, passages.as_slice()].concat());

        // No token is shorter than a byte, which spares most runs the loading of a tokenizer.
        let bytes = serde_json::to_vec(&body).map_or(usize::MAX, |text| text.len());
        let tokens = (bytes > self.budget).then(|| self.tokenizer().count_body(&body));
        if tokens.is_some_and(|tokens| tokens > self.budget) {
            return None;
        }
        let size =
            |text: &str| if tokens.is_some() { self.tokenizer().count(text) } else { text.len() };
        let layers = Layers {
            system: size(&fixed.system),
            tools: size(&json!(fixed.tools).to_string()),
            examples: size(&fixed.examples),
            task: turn_size(&self.task(), &size),
            summary: history.summary.iter().map(|turn| turn_size(turn, &size)).sum(),
            history: history.rounds().map(|turn| turn_size(turn, &size)).sum(),
            passages: passages.iter().map(|turn| turn_size(turn, &size)).sum(),
        };
        let fit = Fit {
            budget: self.budget,
            tokens,
            layers,
            passages: material.passages.len(),
            cut_results: history.cut_results(),
            dropped_steps: history.dropped_steps,
            left_out: [
                fixed.left_out.clone(),
                history.left_out(self.run),
                material.left_out(repeats),
            ]
            .concat(),
        };
        Some(Request { body, bytes, fit, tools: fixed.tools.clone() })
    }

    fn encode(&self, fixed: &Fixed, turns: Vec<Turn<'_>>) -> Value {
        let system = &format!("{}{}", fixed.system, fixed.examples);
        self.model.encode(&Prompt { system, tools: &fixed.tools, turns })
    }

    fn task(&self) -> Turn<'a> {
        Turn::User(self.run.start.goal.to_string().into())
    }

    /// What `turns` add to a request.
    fn measure(&self, turns: &[Turn<'_>]) -> usize {
        let tokens = |turns: &[Turn<'_>]| {
            let turns = [&[Turn::User(".".into())], turns].concat();
            self.tokenizer().count_body(&self.model.encode(&Prompt {
                system: ".",
                tools: &[],
                turns,
            }))
        };
        if turns.is_empty() { 0 } else { tokens(turns).saturating_sub(tokens(&[])) }
    }

    /// Whether `text` has at most so many tokens.
    pub(crate) fn fits(&self, text: &str, tokens: usize) -> bool {
        text.len() <= tokens || self.tokenizer().count(text) <= tokens
    }

    /// That part of the budget, in tokens.
    pub(crate) fn share(&self, part: f64) -> usize {
        (self.budget as f64 * part) as usize
    }

    pub(crate) fn tokenizer(&self) -> &'a Tokenizer {
        &self.agent.tokenizer
    }
}

fn turn_size(turn: &Turn<'_>, size: &dyn Fn(&str) -> usize) -> usize {
    match turn {
        Turn::User(text) | Turn::Answer(text) => size(text),
        Turn::Step { reply, results } => {
            let calls = reply.calls.iter().map(|call| {
                size(&serde_json::to_string(&(&call.name, &call.arguments)).unwrap_or_default())
            });
            size(&reply.text)
                + calls.chain(results.iter().map(|result| size(&result.text))).sum::<usize>()
        }
    }
}

/// `text`, unable to open or close one of the tags that set the host's material apart.
pub(crate) fn enclosed(text: &str) -> String {
    static TAG: std::sync::LazyLock<Option<regex::Regex>> = std::sync::LazyLock::new(|| {
        regex::Regex::new(r"(?i)<(\s*/?\s*(?:reference|summary|example|record)\b)").ok()
    });
    match &*TAG {
        Some(tag) if text.contains('<') => tag.replace_all(text, "&lt;$1").into_owned(),
        _ => text.replace('<', "&lt;"),
    }
}
