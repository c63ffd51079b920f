//! What one run is told and allowed, beyond the agent's own settings.

use serde::{Deserialize, Serialize};

/// Instructions and bounds for one run. It can narrow what the run may do, and never widen it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Briefing {
    /// The names of the skills that it came from.
    pub skills: Vec<String>,
    /// The skills that the model may load, or whose files it may read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub offered_skills: Vec<OfferedSkill>,
    /// Takes the place of the operator's system prompt.
    pub system_prompt: Option<String>,
    /// Paragraphs that follow the system prompt.
    pub guidance: Vec<String>,
    /// The only tools that are offered and run.
    pub tools: Option<Vec<String>>,
    /// Tools that are offered first, in this order.
    pub tool_order: Vec<String>,
    /// The share of the budget for retrieved passages, from 0 to 1.
    pub rag_weight: Option<f64>,
    /// The most steps.
    pub max_steps: Option<usize>,
    /// The most tokens.
    pub max_tokens: Option<u64>,
    /// The highest cost.
    pub max_cost: Option<f64>,
    /// The most working time.
    pub max_seconds: Option<f64>,
}

/// A skill that the model can ask for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct OfferedSkill {
    /// What it is asked for by.
    pub name: String,
    /// What it is for, on one line.
    pub description: String,
    /// The only tools that the run may call once the model has loaded it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
}

impl Briefing {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the run may call `tool`.
    pub fn allows(&self, tool: &str) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.iter().any(|name| name == tool))
    }
}
