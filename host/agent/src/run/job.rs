//! The stages of a workflow and the subtasks of a plan, as they are stored.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::prompts::say;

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

/// The conditions of a job. All must hold, and they are tried in this order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Check {
    /// Tools that the job must have called with success.
    pub called: Vec<String>,
    /// Texts that its answer must hold.
    pub contains: Vec<String>,
    /// A regular expression that must match somewhere in its answer.
    pub matches: Option<String>,
    /// A tool that the host calls.
    pub tool: Option<Checker>,
    /// A condition in words, which the model judges in a context of its own.
    pub judge: Option<String>,
}

/// A call that must succeed. It goes through the gate like any other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Checker {
    /// The tool's name.
    pub name: String,
    /// Its arguments. `{answer}` in any text stands for the job's answer.
    #[serde(default)]
    pub args: Map<String, Value>,
    /// Texts that its output must hold.
    #[serde(default)]
    pub contains: Vec<String>,
    /// A regular expression that must match somewhere in its output.
    #[serde(default)]
    pub matches: Option<String>,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let called = self.called.iter().map(|tool| say!("workflow/wants-call", tool = tool));
        let texts = self.contains.iter().map(|text| say!("workflow/text", text = text));
        let pattern = self.matches.iter().map(|it| say!("workflow/pattern", pattern = it));
        let held = texts.chain(pattern).map(|what| say!("workflow/wants-answer", what = what));
        let checker = self.tool.iter().map(|it| say!("workflow/wants-checker", tool = it.name));
        let all: Vec<_> = called.chain(held).chain(checker).chain(self.judge.clone()).collect();
        f.write_str(&all.join("; "))
    }
}
