//! Suites and their cases, as people write them.

use std::collections::BTreeMap;

use paddock_policy::GuestPath;
use serde::{Deserialize, Serialize};

use super::{Approvals, Expect, Pattern, is_default};
use crate::model::ScriptEntry;

/// A file of cases.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Suite {
    /// Whether requests other than GET and HEAD may really be sent, where the policy lets them.
    #[serde(skip_serializing_if = "is_default")]
    pub side_effects: bool,
    /// The cases, in the order in which they run.
    pub cases: Vec<Case>,
}

impl Suite {
    /// A suite that sends no side effect.
    pub fn new(cases: Vec<Case>) -> Self {
        Self { side_effects: false, cases }
    }
}

/// A task, its circumstances, and what must come of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Case {
    /// What reports and baselines know it by.
    pub name: String,
    /// What the user says.
    pub task: String,
    /// What `--workflow` would give.
    #[serde(default, skip_serializing_if = "is_default")]
    pub workflow: Option<String>,
    /// What `--plan` would give.
    #[serde(default, skip_serializing_if = "is_default")]
    pub plan: bool,
    /// Files to put into the copy first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: BTreeMap<GuestPath, String>,
    /// What `--var` would give.
    #[serde(default, skip_serializing_if = "is_default")]
    pub vars: BTreeMap<String, String>,
    /// How asks are answered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approvals: Approvals,
    /// Replies that stand in for the model's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replies: Option<Vec<ScriptEntry>>,
    /// What must come of it.
    #[serde(default)]
    pub expect: Expect,
    /// Patterns that pick the key conclusions out of an answer, by name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conclusions: BTreeMap<String, Pattern>,
}

impl Case {
    /// A case that expects nothing yet.
    pub fn new(name: impl Into<String>, task: impl Into<String>) -> Self {
        Self { name: name.into(), task: task.into(), ..Self::default() }
    }

    /// Why it cannot be run, or could not fail.
    pub fn flaw(&self) -> Option<String> {
        let blank = [("name", &self.name), ("task", &self.task)]
            .into_iter()
            .find(|(_, text)| text.trim().is_empty());
        let both = self.plan && self.workflow.is_some();
        (blank.map(|(key, _)| format!("its `{key}` is empty")))
            .or_else(|| both.then(|| "it follows a `workflow` or a `plan`; leave one out".into()))
            .or_else(|| self.expect.flaw())
    }

    /// The tools that its expectations and approvals name.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        let answered = match &self.approvals {
            Approvals::ByTool(tools) => Some(tools.keys()),
            Approvals::All(_) => None,
        };
        let called = self.expect.calls.iter().map(|call| &call.tool);
        called.chain(&self.expect.never).chain(answered.into_iter().flatten()).map(String::as_str)
    }
}
