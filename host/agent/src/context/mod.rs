//! Builds each request from the run's state, within a hard budget.
//!
//! A request has layers: the [`fixed`] part and its [`tools`], the task, and the [`history`] with
//! [`reference`] material between its steps. Each layer keeps to its share, and history gives way
//! first. What is counted is the very body that will be sent.
//!
//! A request is the previous one plus new messages, so that a prompt cache hits: see [`extend`].
//! Only when that is full, or shows something that no longer holds, does [`rebuild`] start anew.
//! The next turn of a conversation goes on from the last request too: see [`carry`] and [`past`].

mod budget;
mod carry;
mod extend;
mod fitted;
mod fixed;
mod history;
mod observation;
mod past;
mod rebuild;
mod reference;
mod relevance;
pub(crate) mod review;
mod step_writer;
pub(crate) mod summary;
mod summary_text;
pub(crate) mod tools;
mod user_input;
pub(crate) mod v1;

use std::borrow::Cow;
use std::sync::OnceLock;

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

pub use self::budget::{Budget, Shares};
use self::fitted::Fitted;
pub use self::fixed::Example;
use self::fixed::Fixed;
pub use self::observation::observation;
use self::reference::NewPassages;
pub(crate) use self::reference::squashed;
use crate::model::{Encoder, Model, Prompt, Tokenizer, ToolSpec, Turn};
use crate::prompts::say;
use crate::run::{Fit, Layers, Layout, Run};

/// The parts of an agent that shape its requests.
pub(crate) struct Settings<'a> {
    pub(crate) models: &'a [Model],
    pub(crate) budget: &'a Budget,
    pub(crate) system_prompt: Option<&'a String>,
    pub(crate) examples: &'a [Example],
    pub(crate) require_evidence: bool,
    pub(crate) tokenizer: &'a Tokenizer,
}

/// What the next request of a run is built from.
pub(crate) struct Context<'a> {
    settings: Settings<'a>,
    pub(crate) run: &'a Run,
    pub(crate) model: &'a Model,
    /// Every tool that the gate has.
    pub(crate) tools: &'a [ToolSpec],
    pub(crate) budget: usize,
    encoder: Cow<'a, Encoder>,
    fitted: OnceLock<Fitted>,
    /// Whether requests are built as version 0.1.0 built them, to replay a run that it stored.
    v1: bool,
}

/// A body that fits.
pub(crate) struct Request {
    pub(crate) body: Value,
    /// Its size as it is sent or, if its text alone is over the budget, that text's.
    pub(crate) bytes: usize,
    /// The body as it is sent, if it had to be written out to learn its size.
    pub(crate) json: Option<String>,
    pub(crate) fit: Fit,
    /// The tools that it offers, unless they are just those of its context.
    pub(crate) tools: Option<Vec<ToolSpec>>,
    /// Whether the history has outgrown the budget, so that older rounds should be summarised.
    history_full: bool,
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
    /// The context of `run`'s next request, or `None` if no model is left to ask.
    pub(crate) fn new(settings: Settings<'a>, run: &'a Run, tools: &'a [ToolSpec]) -> Option<Self> {
        let model = settings.models.get(run.model)?;
        let capacity = model.capacity(run.capacity);
        let encoder = model.encoder.fitted_to(capacity);
        let window = capacity.window.unwrap_or(model.assumed_window);
        let budget = settings.budget.limit(window, encoder.max_tokens());
        let budget = budget.min(run.ceiling.unwrap_or(usize::MAX));
        Some(Self {
            settings,
            run,
            model,
            tools,
            budget,
            encoder,
            fitted: OnceLock::new(),
            v1: false,
        })
    }

    /// The next request.
    pub(crate) fn build(&self) -> Result<Request, TooBig> {
        if self.v1 {
            return self.with_what_fits(|layout| self.fill_v1(layout));
        }
        match self.previous_layout().map(|previous| self.extend(previous)) {
            Some(Some(request)) => Ok(request),
            Some(None) => Ok(Request { history_full: true, ..self.rebuild()? }),
            None => self.rebuild(),
        }
    }

    /// The size of a request with nothing in it that could be cut.
    pub(crate) fn fixed_tokens(&self) -> usize {
        self.tokenizer().count_body(&self.bare_request())
    }

    fn minimum_tokens(&self, fixed: &Fixed) -> usize {
        self.tokenizer().count_body(&self.encode(fixed, self.opening()))
    }

    /// The request that `layout` makes with `material` at its end, if it fits.
    fn assemble(
        &self,
        fixed: &Fixed,
        mut layout: Layout,
        material: &NewPassages<'a>,
    ) -> Option<Request> {
        let history = self.history(fixed, &layout);
        let shown = history.squashed_results(!material.passages.is_empty());
        let repeats = |text: &str| shown.contains(&squashed(text.trim_matches('…')));
        layout.placements.extend(material.placement(self.run, repeats));
        let passages = self.placed_turns(&layout);
        let body = self.encode(fixed, history.turns(&self.opening(), &passages));

        // No token is shorter than a byte, which spares most runs the counting.
        let least = text_bytes(&body);
        let json = (least <= self.budget).then(|| to_json(&body));
        let bytes = json.as_ref().map_or(least, String::len);
        let tokens = (bytes > self.budget).then(|| self.tokenizer().count_body(&body));
        if tokens.is_some_and(|tokens| tokens > self.budget) {
            return None;
        }
        let size =
            |text: &str| if tokens.is_some() { self.tokenizer().count(text) } else { text.len() };
        let mut layers = Layers {
            system: size(&fixed.system),
            tools: size(&to_json(&fixed.tools)),
            examples: size(&fixed.examples),
            task: self.opening().iter().map(|turn| turn_size(turn, &size)).sum(),
            summary: history.summary.iter().map(|turn| turn_size(turn, &size)).sum(),
            history: 0,
            passages: passages.iter().map(|(_, turn)| turn_size(turn, &size)).sum(),
        };
        layers.history = match tokens.filter(|_| history.rounds().next().is_some()) {
            // Counting it by itself would count each message a second time.
            Some(tokens) => tokens.saturating_sub(layers.named().map(|(_, size)| size).sum()),
            None => history.rounds().map(|turn| turn_size(turn, &size)).sum(),
        };
        let fit = Fit {
            budget: self.budget,
            tokens,
            layers,
            passages: material.visible,
            cut_results: history.cut_results(),
            dropped_steps: history.dropped_steps,
            left_out: [
                fixed.left_out.clone(),
                history.left_out(self.run),
                material.left_out(repeats),
            ]
            .concat(),
            layout: Some(layout),
        };
        let tools = matches!(fixed.tools, Cow::Owned(_)).then(|| fixed.tools.to_vec());
        Some(Request { body, bytes, json, fit, tools, history_full: false })
    }

    /// The body of a request that later ones may extend.
    fn encode(&self, fixed: &Fixed, turns: Vec<Turn<'_>>) -> Value {
        self.encode_for(fixed, turns, self.run.start.output_schema.as_ref())
    }

    /// The same, for a reply that is to fit `output`.
    fn encode_for(&self, fixed: &Fixed, turns: Vec<Turn<'_>>, output: Option<&Value>) -> Value {
        let system = &format!("{}{}", fixed.system, fixed.examples);
        // The turns of a conversation start alike. Its name is none of the provider's business.
        let group = self.run.start.session.as_ref().unwrap_or(&self.run.id);
        let key = (!self.v1).then(|| hex::encode(&Sha256::digest(group)[..16]));
        let prompt = Prompt { system, tools: &fixed.tools, turns };
        self.encoder.encode_typed(&prompt, key.as_deref(), output)
    }

    /// What the run's own turn begins with.
    fn opening(&self) -> Vec<Turn<'a>> {
        let attached = self.attached(None).into_iter().map(|(_, text)| Turn::User(text.into()));
        [self.task()].into_iter().chain(attached).collect()
    }

    fn task(&self) -> Turn<'a> {
        let goal = &self.run.start.goal;
        Turn::User(match &self.fitted().input {
            Some(input) => format!("{goal}\n\n{input}").into(),
            None => goal.to_string().into(),
        })
    }

    /// What `turns` add to a request.
    fn measure(&self, turns: &[Turn<'_>]) -> usize {
        let tokens = |turns: &[Turn<'_>]| {
            let turns = [&[Turn::User(".".into())], turns].concat();
            let prompt = Prompt { system: ".", tools: &[], turns };
            self.tokenizer().count_body(&self.encoder.encode(&prompt, None))
        };
        if turns.is_empty() { 0 } else { tokens(turns).saturating_sub(tokens(&[])) }
    }

    /// Whether `text` has at most so many tokens.
    pub(crate) fn fits(&self, text: &str, tokens: usize) -> bool {
        text.len() <= tokens || self.tokenizer().count(text) <= tokens
    }

    /// The head and tail of `text`, in at most so many tokens.
    fn clip<'t>(&self, text: &'t str, tokens: usize) -> Cow<'t, str> {
        let marker = |characters: usize| {
            format!("\n{}\n", say!("context/cut-marker", characters = characters))
        };
        self.tokenizer().clip(text, tokens, &marker)
    }

    /// That part of the budget, in tokens.
    pub(crate) fn share(&self, part: f64) -> usize {
        (self.budget as f64 * part) as usize
    }

    pub(crate) fn tokenizer(&self) -> &'a Tokenizer {
        self.settings.tokenizer
    }
}

/// What a request is made of has only strings for keys, so writing it cannot fail.
pub(crate) fn to_json(part: &impl Serialize) -> String {
    serde_json::to_string(part).unwrap_or_default()
}

/// The bytes of the strings in `value`, which are quicker to add up than it is to write out.
fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(fields) => fields.values().map(text_bytes).sum(),
        _ => 0,
    }
}

fn turn_size(turn: &Turn<'_>, size: &dyn Fn(&str) -> usize) -> usize {
    match turn {
        Turn::User(text) | Turn::Answer(text) => size(text),
        Turn::Step { reply, results } => {
            let calls =
                reply.calls.iter().map(|call| size(&to_json(&(&call.name, &call.arguments))));
            size(&reply.text)
                + calls.chain(results.iter().map(|result| size(&result.text))).sum::<usize>()
        }
    }
}

/// `text`, unable to open or close one of the tags that set the host's material apart.
pub(crate) fn escape_tags(text: &str) -> String {
    static TAG: std::sync::LazyLock<Option<regex::Regex>> = std::sync::LazyLock::new(|| {
        let names = "reference|summary|example|record|agents_md|piped_input";
        regex::Regex::new(&format!(r"(?i)<(\s*/?\s*(?:{names})\b)")).ok()
    });
    match &*TAG {
        Some(tag) if text.contains('<') => tag.replace_all(text, "&lt;$1").into_owned(),
        _ => text.replace('<', "&lt;"),
    }
}
