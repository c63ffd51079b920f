//! A run as the API shows it.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use paddock_agent::run::Run;
use serde::Serialize;
use utoipa::ToSchema;

use crate::serve::app::App;
use crate::serve::error::ApiError;
use crate::serve::setup::HELD_UP;
use crate::store::Summary;
use crate::view::report::Report;

/// What `paddock run --json` prints, and what only a service knows.
#[derive(Serialize, ToSchema)]
#[schema(as = Run)]
pub(in crate::serve) struct RunView<'a> {
    #[serde(flatten)]
    report: Report<'a>,
    task: &'a str,
    #[schema(value_type = String, format = DateTime)]
    started: Timestamp,
    /// The name of the token that started it. Null for a run from the command line.
    started_by: Option<&'a str>,
    /// Why it does not move, and the cure.
    notice: Option<String>,
}

impl<'a> RunView<'a> {
    pub(in crate::serve) fn new(summary: &'a Summary, run: &'a Run) -> Self {
        Self {
            report: Report::of(run).with_status(&summary.status),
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
pub(in crate::serve) fn notice(run: &Summary) -> Option<String> {
    run.held_up.then(|| format!("this run {HELD_UP}"))
}

/// Whether it moves on without anyone's help. A run that has its answer waits until it is claimed.
pub(super) fn is_under_way(run: &Summary) -> bool {
    !is_over(run) && (run.status != "waiting" || (run.is_ready && !run.held_up))
}

/// Whether nothing more happens unless someone resumes it.
pub(in crate::serve) fn is_over(run: &Summary) -> bool {
    matches!(run.status.as_str(), "finished" | "limit" | "failed" | "cancelled")
}
