//! What stages and subtasks have in common.

use paddock_policy::nearest;
use serde::{Deserialize, Serialize};

use super::Check;
use crate::gate::Offer;

const MAX_ID_CHARACTERS: usize = 40;

/// Where the jobs of a run come from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Route {
    /// A workflow, as its file was when the run started.
    Workflow {
        /// The file's stem.
        name: String,
        /// What it is for.
        description: Option<String>,
        /// Each comes after the one before it.
        stages: Vec<Job>,
    },
    /// The model makes them.
    Plan,
}

impl Route {
    /// What its jobs are called.
    pub fn noun(&self) -> &'static str {
        match self {
            Self::Workflow { .. } => "stage",
            Self::Plan => "subtask",
        }
    }
}

/// A stage or a subtask.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Job {
    /// Unique in its route.
    pub id: String,
    /// What the model is to do.
    pub instruction: String,
    /// The ids of the jobs that must be done first.
    pub after: Vec<String>,
    /// The only tools that it may use, if it may not use all.
    pub tools: Option<Vec<String>>,
    /// The most steps of all its tries together.
    pub max_steps: Option<usize>,
    /// What must hold before it is done.
    pub check: Check,
    /// The planner's estimate of its steps.
    pub cost: u32,
    /// How much the user stressed it, from 0 up.
    pub emphasis: u8,
}

/// Something wrong with a workflow or a plan that parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Flaw {
    /// The keys and list positions that lead to it, with `/` between them.
    pub at: String,
    /// Cause and cure.
    pub message: String,
}

impl Flaw {
    pub(super) fn new(at: impl Into<String>, message: impl Into<String>) -> Self {
        Self { at: at.into(), message: message.into() }
    }

    /// The same flaw, seen from further out.
    pub(super) fn under(self, outer: &str) -> Self {
        Self { at: format!("{outer}/{}", self.at), ..self }
    }
}

impl Job {
    /// What is wrong with it, given the jobs listed before it and the tools on offer.
    pub(super) fn flaws(&self, id_key: &str, earlier: &[Self], tools: &[Offer<'_>]) -> Vec<Flaw> {
        let (id, mut flaws) = (&self.id, Vec::new());
        if id.trim().is_empty() || id.chars().count() > MAX_ID_CHARACTERS {
            let message = format!("`{id_key}` must have 1 to {MAX_ID_CHARACTERS} characters");
            flaws.push(Flaw::new(id_key, message));
        } else if earlier.iter().any(|other| other.id == *id) {
            flaws.push(Flaw::new(id_key, format!("`{id}` is used twice; rename one of them")));
        }
        if self.instruction.trim().is_empty() {
            flaws
                .push(Flaw::new("instruction", "the instruction is empty; say what is to be done"));
        }
        for (index, name) in self.tools.iter().flatten().enumerate() {
            flaws.extend(
                find_tool(name, tools).err().map(|it| Flaw::new(format!("tools/{index}"), it)),
            );
        }
        let of_check = self.check.flaws(self.tools.as_deref(), tools);
        flaws.extend(of_check.into_iter().map(|flaw| flaw.under("check")));
        flaws
    }
}

/// The tool called `name`, or else the words that say there is none.
pub(super) fn find_tool<'a>(name: &str, tools: &[Offer<'a>]) -> Result<Offer<'a>, String> {
    let name_of = |offer: &Offer<'a>| offer.signature.spec().name.as_str();
    let found = tools.iter().find(|offer| name_of(offer) == name);
    found.copied().ok_or_else(|| unknown("tool", name, tools.iter().map(name_of)))
}

/// Says that no `noun` is called `name`, and which one may be meant.
pub(super) fn unknown<'a>(noun: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let hint = nearest(name, known).first().map(|best| format!("; did you mean `{best}`?"));
    format!("there is no {noun} `{name:.64}`{}", hint.unwrap_or_default())
}
