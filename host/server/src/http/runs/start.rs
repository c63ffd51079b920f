//! `POST /v1/runs`

use std::collections::BTreeMap;
use std::time::Duration;

use axum::extract::State;
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use paddock_agent::run::Start;
use paddock_harness::config::MemoryKind;
use paddock_harness::{Error, Harness, Review, Task};
use paddock_store::{Enqueued, Idempotency, Role, Submission, hash_of};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::WaitQuery;
use super::view::{RunView, reply};
use crate::http::app::App;
use crate::http::auth::Caller;
use crate::http::error::ApiError;
use crate::http::extract::{Body, Query};
use crate::http::health::accepting;
use crate::http::setup::Setup;

/// Of a session's name and of an idempotency key, in bytes.
const MAX_NAME: usize = 255;

/// The options of `paddock run`, less those that choose a model.
// Its JSON is hashed for `Idempotency-Key`, so a new field must be skipped while it is unset.
#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewRun {
    /// What to do, in the user's own words.
    #[schema(min_length = 1, example = "Where is my order A1001?")]
    task: String,
    /// Go on with the conversation of this name, or begin it. It belongs to this token.
    #[schema(min_length = 1, max_length = 255)]
    session: Option<String>,
    /// Values that rules read as `run.vars.NAME`, and that the model cannot touch.
    #[serde(default)]
    vars: BTreeMap<String, String>,
    /// Follow the stages in `workflows/NAME.yaml`.
    workflow: Option<String>,
    /// Have the model split the task into subtasks first.
    #[serde(default)]
    plan: bool,
    /// Use exactly these skills, and not those that the task matches.
    skills: Option<Vec<String>>,
    /// `end` holds all changes to files and asks once; `each` asks about each call's. The default is
    /// the config's `approvals.review`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, pattern = "^(each|end)$")]
    review: Option<Review>,
    /// A JSON Schema that the answer must fit. The value is then the run's `output`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<BTreeMap<String, Value>>)]
    output_schema: Option<Value>,
}

/// Start a run, or the next turn of a session
#[utoipa::path(
    post, path = "/v1/runs", tag = "runs", request_body = NewRun,
    params(
        ("Idempotency-Key" = Option<String>, Header, min_length = 1, max_length = 255, description = "Makes it safe to send again"),
        WaitQuery,
    ),
    responses(
        (status = ACCEPTED, body = RunView, description = "The new run"),
        (status = OK, body = RunView, description = "The run that this key started before"),
    ),
)]
pub(super) async fn start_run(
    State(app): State<App>,
    caller: Caller,
    headers: HeaderMap,
    Query(wait): Query<WaitQuery>,
    body: Result<Body<NewRun>, ApiError>,
) -> Result<Response, ApiError> {
    caller.require(&[Role::Run], "start a run")?;
    let Body(request) = body?;
    request.check().map_err(ApiError::invalid)?;
    let key = idempotency_key(&headers)?;
    // Whatever can be refused is refused before the run exists.
    let held = wait.hold(&app, &caller)?;
    let (status, id) = submit(&app, &caller, request, key).await?;
    let reply = reply(&app, status, &held.until_stopped(&id).await?).await?;
    Ok(([(LOCATION, format!("/v1/runs/{id}"))], reply).into_response())
}

async fn submit(
    app: &App,
    caller: &Caller,
    request: NewRun,
    key: Option<&str>,
) -> Result<(StatusCode, String), ApiError> {
    let Setup { harness, fingerprint } = accepting(app).await?;
    let (digest, max_queued) =
        (hash_of(json!(request)), harness.workspace().config.serve.max_queued);
    let idempotency = key.map(|key| Idempotency { key, body: &digest });
    let submission =
        Submission { starter: &caller.name, fingerprint: &fingerprint, idempotency, max_queued };
    // A request that was taken once must not be refused for what has changed since.
    let enqueued = match app.store().repeated(submission).await? {
        Some(earlier) => earlier,
        None => app.store().enqueue(request.into_start(&harness).await?, submission).await?,
    };
    match enqueued {
        Enqueued::New(id) => Ok((StatusCode::ACCEPTED, id)),
        Enqueued::Repeated(id) => Ok((StatusCode::OK, id)),
        Enqueued::KeyReused => Err(ApiError::conflict(
            "this Idempotency-Key was sent with another body; use a new key for a new run",
        )),
        Enqueued::ForeignSession => {
            Err(ApiError::conflict("that session is not this token's; choose another name"))
        }
        Enqueued::QueueFull => Err(queue_full(max_queued)),
    }
}

pub(super) fn queue_full(most: usize) -> ApiError {
    let cure = "try again, add a worker, or raise `serve.max_queued`";
    ApiError::unavailable(format!("the queue is full at {most}; {cure}"))
        .retry_after(Duration::from_secs(5))
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<&str>, ApiError> {
    let Some(key) = headers.get("idempotency-key") else { return Ok(None) };
    let key = key.to_str().ok().filter(|key| (1..=MAX_NAME).contains(&key.len()));
    key.map(Some).ok_or_else(|| {
        ApiError::invalid(format!("Idempotency-Key must be 1 to {MAX_NAME} ASCII characters"))
    })
}

impl NewRun {
    fn check(&self) -> Result<(), String> {
        let is_name =
            |it: &String| (1..=MAX_NAME).contains(&it.len()) && !it.contains(char::is_control);
        Task::new(&self.task).check().map_err(|why| why.to_string())?;
        if self.task.contains('\0') {
            Err("`task` holds a NUL character; take it out".to_owned())
        } else if !self.session.iter().chain(self.vars.keys()).all(is_name) {
            Err(format!(
                "`session` and each name in `vars` must be one line of 1 to {MAX_NAME} bytes"
            ))
        } else if self.plan && self.workflow.is_some() {
            Err("a run follows a `workflow` or a `plan`; leave one out".to_owned())
        } else {
            Ok(())
        }
    }

    async fn into_start(self, harness: &Harness) -> Result<Start, ApiError> {
        if self.session.is_some() && harness.workspace().config.memory.kind == MemoryKind::InMemory
        {
            return Err(ApiError::invalid(
                "with `memory.type: in-memory` the server keeps no sessions; leave out `session`",
            ));
        }
        let Self { task, session, vars, workflow, plan, skills, review, output_schema } = self;
        let task = Task::new(task)
            .with_session(session)
            .with_vars(vars)
            .with_skills(skills)
            .with_review(review)
            .with_output_schema(output_schema)
            .with_workflow_or_plan(workflow, plan);
        match harness.prepare(task).await {
            Ok(prepared) => Ok(prepared.start),
            // These are the operator's to fix, and no change to the request would help.
            Err(error @ (Error::Config(_) | Error::Failed(_))) => Err(ApiError::unavailable(
                "the server cannot set up its agent; see the server's log",
            )
            .caused_by(error)),
            Err(error) => Err(error.into()),
        }
    }
}
