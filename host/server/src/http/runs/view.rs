//! A run as the API shows it.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use paddock_agent::run::Run;
use paddock_harness::Report;
use paddock_store::{RunStatus, Summary};
use serde::Serialize;
use utoipa::ToSchema;

use crate::http::app::App;
use crate::http::error::ApiError;
use crate::http::setup::HELD_UP;

/// What `paddock run --json` prints, and what only a service knows.
#[derive(Serialize, ToSchema)]
#[schema(as = Run)]
pub(in crate::http) struct RunView<'a> {
    #[serde(flatten)]
    report: Report,
    task: &'a str,
    #[schema(value_type = String, format = DateTime)]
    started: Timestamp,
    /// The name of the token that started it. Null for a run from the command line.
    started_by: Option<&'a str>,
    /// Why it does not move, and the cure.
    notice: Option<String>,
}

impl<'a> RunView<'a> {
    pub(in crate::http) fn new(summary: &'a Summary, run: &'a Run) -> Self {
        Self {
            report: Report::of(run).with_status(summary.status),
            task: &summary.task,
            started: summary.started,
            started_by: summary.starter.as_deref(),
            notice: notice(summary),
        }
    }
}

pub(super) async fn reply(
    app: &App,
    status: StatusCode,
    summary: &Summary,
) -> Result<Response, ApiError> {
    let run = app.run_at(summary).await?;
    Ok((status, Json(RunView::new(summary, &run))).into_response())
}

/// Why a run will not go on by itself, if that needs saying.
pub(in crate::http) fn notice(run: &Summary) -> Option<String> {
    run.held_up.then(|| format!("this run {HELD_UP}"))
}

/// Whether it moves on without anyone's help. A run that has its answer waits until it is claimed.
pub(super) fn is_under_way(run: &Summary) -> bool {
    !run.status.is_over() && (run.status != RunStatus::Waiting || (run.is_ready && !run.held_up))
}
