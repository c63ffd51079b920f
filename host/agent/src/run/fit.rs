//! How a request was made to fit its budget.

use serde::{Deserialize, Serialize};

use super::Layout;

/// What went into a request, and what did not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Fit {
    /// The hard limit, in tokens.
    pub budget: usize,
    /// Our count. A request whose bytes already fit is not counted.
    pub tokens: Option<usize>,
    /// The size of each layer: in tokens if the request was counted, and otherwise in bytes.
    pub layers: Layers,
    /// How many of the retrieved passages the model can see, counted from the best.
    pub passages: usize,
    /// Results that lost their middle.
    pub cut_results: usize,
    /// Steps that were left out with no summary to stand for them.
    pub dropped_steps: usize,
    /// Everything that was cut or left out, and why.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// What the next request builds on. Version 0.1.0 recorded none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) layout: Option<Layout>,
}

/// A size for each layer of a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Layers {
    /// The system prompt and the host's rules.
    pub system: usize,
    /// The tool definitions.
    pub tools: usize,
    /// The few-shot examples.
    pub examples: usize,
    /// The task.
    pub task: usize,
    /// The summary of older rounds.
    pub summary: usize,
    /// Earlier turns and steps. In a request that was counted, it is all that the others leave.
    pub history: usize,
    /// The retrieved passages.
    pub passages: usize,
}

impl Layers {
    /// Each size with its layer's name, in the order of a request.
    pub fn named(self) -> impl Iterator<Item = (&'static str, usize)> {
        let Self { system, tools, examples, task, summary, history, passages } = self;
        let names = ["system", "tools", "examples", "task", "summary", "history", "passages"];
        names.into_iter().zip([system, tools, examples, task, summary, history, passages])
    }
}
