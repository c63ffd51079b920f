//! What a run is asked to do.

use std::collections::BTreeMap;

use paddock_agent::run::{Goal, Review};
use paddock_agent::too_deep;
use paddock_agent::tool::OutputSchema;
use paddock_policy::Marks;
use schemars::{JsonSchema, schema_for};
use serde_json::Value;

use crate::error::Error;

/// `--model` and `--base-url`, under the names of the settings that they stand in for.
pub type ModelOverrides = BTreeMap<String, String>;

/// What a run is to do. It has the options of `paddock run`.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Task {
    pub(super) goal: Goal,
    pub(super) input: Option<String>,
    pub(super) output_schema: Option<Value>,
    pub(super) mode: Mode,
    pub(super) session: Option<String>,
    pub(super) vars: BTreeMap<String, String>,
    pub(super) skills: Option<Vec<String>>,
    pub(super) overrides: ModelOverrides,
    pub(super) kind: Option<&'static str>,
    pub(super) marks: Marks,
    pub(super) review: Option<Review>,
}

/// Who decides on the steps of a task.
#[derive(Clone, Debug, Default)]
pub(super) enum Mode {
    /// The model, as it goes.
    #[default]
    Free,
    /// The workflow of this name.
    Workflow(String),
    /// The model, beforehand.
    Plan,
}

impl Task {
    /// The most bytes of [`Self::input`].
    pub const MAX_INPUT_BYTES: usize = 4 << 20;

    /// A task for the model, in a person's own words. Rules trust them more than a tool's output,
    /// so do not put a stranger's text here: that is for [`Self::input`].
    pub fn new(words: impl Into<String>) -> Self {
        Self { goal: Goal::Task(words.into()), ..Self::default() }
    }

    /// One call through the gate, without a model. Of the options, it takes only [`Self::var`].
    pub fn call(tool: impl Into<String>, args: Value) -> Self {
        Self { goal: Goal::Call { tool: tool.into(), args }, ..Self::default() }
    }

    /// Gives the model `text` to work on, as piping it into `paddock run` does. It is not the user's
    /// words, and makes the run untrusted and private.
    pub fn input(self, text: impl Into<String>) -> Self {
        Self { input: Some(text.into()), ..self }
    }

    /// Has the answer be a JSON value that fits this JSON Schema. It is then the report's `output`.
    pub fn output_schema(self, schema: Value) -> Self {
        Self { output_schema: Some(schema), ..self }
    }

    /// Has the answer be a `T`, which [`Report::output_as`](crate::Report::output_as) gives.
    pub fn output<T: JsonSchema>(self) -> Self {
        self.output_schema(schema_for!(T).to_value())
    }

    /// Makes it the next turn of the conversation `name`, or the first.
    pub fn session(self, name: impl Into<String>) -> Self {
        Self { session: Some(name.into()), ..self }
    }

    /// Sets a value that rules read as `run.vars.NAME`, and that the model cannot touch.
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.vars.insert(name.into(), value.into());
        self
    }

    /// Follows the stages in `workflows/NAME.yaml`, in place of any [`Self::plan`].
    pub fn workflow(self, name: impl Into<String>) -> Self {
        Self { mode: Mode::Workflow(name.into()), ..self }
    }

    /// Has the model split it into subtasks first, in place of any [`Self::workflow`].
    pub fn plan(self) -> Self {
        Self { mode: Mode::Plan, ..self }
    }

    /// Uses exactly these skills, and not those that its words match.
    pub fn skills(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { skills: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Says when changes to files are asked about, in place of `approvals.review`.
    pub fn review(self, review: Review) -> Self {
        Self { review: Some(review), ..self }
    }

    /// Asks this model, in place of `model.model_name`. `local` is the embedded one.
    pub fn model(mut self, name: impl Into<String>) -> Self {
        self.overrides.insert("model_name".to_owned(), name.into());
        self
    }

    /// Asks this server, in place of `model.base_url`.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.overrides.insert("base_url".to_owned(), url.into());
        self
    }
}

/// For front ends, whose options come as data.
#[doc(hidden)]
impl Task {
    pub fn with_session(self, session: Option<String>) -> Self {
        Self { session, ..self }
    }

    pub fn with_input(self, input: Option<String>) -> Self {
        Self { input, ..self }
    }

    pub fn with_output_schema(self, output_schema: Option<Value>) -> Self {
        Self { output_schema, ..self }
    }

    pub fn with_vars(self, vars: BTreeMap<String, String>) -> Self {
        Self { vars, ..self }
    }

    pub fn with_skills(self, skills: Option<Vec<String>>) -> Self {
        Self { skills, ..self }
    }

    pub fn with_review(self, review: Option<Review>) -> Self {
        Self { review, ..self }
    }

    pub fn with_overrides(self, overrides: ModelOverrides) -> Self {
        Self { overrides, ..self }
    }

    pub fn with_workflow_or_plan(self, workflow: Option<String>, plan: bool) -> Self {
        match workflow {
            Some(name) => self.workflow(name),
            None if plan => self.plan(),
            None => self,
        }
    }

    /// For a call that comes from a client: the `kind` of its run, and the marks that it starts with.
    pub fn with_origin(self, kind: &'static str, marks: Marks) -> Self {
        Self { kind: Some(kind), marks, ..self }
    }

    /// Refuses what no workspace could run. A front end may ask before it opens one.
    pub fn check(&self) -> Result<(), Error> {
        if let Some(Err(why)) = self.output_schema.as_ref().map(OutputSchema::new) {
            return Err(Error::Invalid(format!("the output schema {why}")));
        }
        let needs_model = self.session.is_some()
            || self.output_schema.is_some()
            || self.input.is_some()
            || self.skills.is_some()
            || !self.overrides.is_empty()
            || !matches!(self.mode, Mode::Free);
        let problem = match &self.goal {
            Goal::Task(words) if words.trim().is_empty() => {
                "the task is empty; say what the agent is to do"
            }
            _ if self.input.as_ref().is_some_and(|text| text.len() > Self::MAX_INPUT_BYTES) => {
                "the input is larger than 4 MiB; send a part, or let a tool read it from a file"
            }
            Goal::Call { args, .. } if too_deep(args) => {
                "the arguments are nested more than 64 levels deep"
            }
            Goal::Call { .. } if needs_model => {
                "a call has no model, so it takes no input, output schema, session, skill, workflow or plan; use a task"
            }
            Goal::Call { .. } if self.review == Some(Review::End) => {
                "a call's changes are asked about at once, so it takes no review at the end"
            }
            _ => return Ok(()),
        };
        Err(Error::Invalid(problem.to_owned()))
    }
}
