//! How a run stands, as `paddock run --json` prints it.

use paddock_agent::run::{Ask, Call, CallStatus, Run};
use paddock_store::RunStatus;
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::Value;
use utoipa::ToSchema;

use super::call::{arguments, call_status, refusal};
use crate::error::Error;

/// How a run stands. A workflow or a plan counts with all its children.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Report {
    /// The run's id.
    pub run_id: String,
    /// Whether it is going on, waiting or over.
    #[schema(value_type = String)]
    pub status: RunStatus,
    /// What to tell the user, once there is something.
    pub final_answer: Option<String>,
    /// The answer as a value that fits the task's output schema, once the run has finished.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// Why it failed, or which limit ended it.
    pub error: Option<String>,
    /// The asks that it waits for. In JSON, their ids.
    #[serde(serialize_with = "ids")]
    #[schema(value_type = Vec<String>)]
    pub approvals: Vec<Ask>,
    /// The calls that the model or the caller asked for, in order.
    pub tool_calls: Vec<ToolCall>,
    /// The tokens that were sent and received.
    pub estimated_tokens: u64,
    /// Their cost, if the model's prices are known.
    pub cost: Option<f64>,
    /// How long it has worked.
    pub duration_ms: u128,
    /// The conversation that it belongs to.
    pub session: Option<String>,
    /// What the operator should know, though the run went on.
    pub warnings: Vec<String>,
}

/// One call in a report.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool's name.
    pub name: String,
    /// The arguments, or their text if that is not JSON.
    pub params: Value,
    /// `ok`, `error`, `denied`, `waiting` or `unknown`.
    #[schema(value_type = String)]
    pub status: CallStatus,
    /// The accesses that were denied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub refusals: Vec<String>,
}

impl Report {
    /// Its [`output`](Self::output) as a `T`. It is an error if the run has not finished with one.
    pub fn output_as<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let Self { run_id, status, .. } = self;
        let output = self.output.as_ref().ok_or_else(|| match &self.error {
            Some(error) => Error::Failed(format!("run {run_id} has no output: {error}")),
            None => Error::Invalid(format!("run {run_id} is {status}, and has no output; it must finish, on a task with an output schema")),
        })?;
        T::deserialize(output).map_err(|cause| {
            Error::Invalid(format!("the output of run {run_id} is of another type: {cause}"))
        })
    }

    /// The report of `run`, going by its events alone.
    #[doc(hidden)]
    pub fn of(run: &Run) -> Self {
        let tool_call = |(run, call): (&Run, &Call)| ToolCall {
            name: call.name.clone(),
            params: call.args().cloned().unwrap_or_else(|| arguments(call).into()),
            status: call_status(run, call),
            refusals: call.refusals().map(|access| refusal(call, access)).collect(),
        };
        let asked_for = run.tree_calls().into_iter().filter(|(_, call)| call.purpose.is_none());
        // A root learns what a child has used only when that stops.
        let is_behind = run.ending.is_none() && run.tree().nth(1).is_some();
        let spenders = || run.tree().filter(move |it| (it.id != run.id) == is_behind);
        Self {
            run_id: run.id.clone(),
            status: run.status().into(),
            final_answer: run.answer().map(str::to_owned),
            output: run.output(),
            error: run.error().map(str::to_owned),
            approvals: run.tree().flat_map(Run::open_approvals).map(|it| it.ask.clone()).collect(),
            tool_calls: asked_for.map(tool_call).collect(),
            estimated_tokens: spenders().map(Run::tokens).fold(0, u64::saturating_add),
            cost: spenders().filter_map(|it| it.cost).reduce(|sum, it| sum + it),
            duration_ms: run.worked.as_millis(),
            session: run.start.session.clone(),
            warnings: run.warnings.clone(),
        }
    }

    /// With the status that the store gives it, which knows of queues and dead processes.
    #[doc(hidden)]
    pub fn with_status(self, status: RunStatus) -> Self {
        Self { status, ..self }
    }
}

fn ids<S: Serializer>(asks: &[Ask], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(asks.iter().map(|ask| &ask.id))
}
