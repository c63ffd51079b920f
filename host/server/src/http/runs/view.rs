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
    /// Whether it can be cancelled through the API.
    can_cancel: bool,
    /// Whether resuming it through the API would get it any further.
    can_resume: bool,
}

impl<'a> RunView<'a> {
    pub(in crate::http) fn new(app: &App, summary: &'a Summary, run: &'a Run) -> Self {
        let is_steerable = summary.parent.is_none() && summary.starter.is_some();
        let has_stopped_short = summary.status.is_over() && summary.status != RunStatus::Finished;
        let has_room = || app.harness().workspace().config.r#loop.limits().leave_room_for(run);
        Self {
            report: Report::of(run).with_status(summary.status),
            task: &summary.task,
            started: summary.started,
            started_by: summary.starter.as_deref(),
            notice: notice(app, summary),
            can_cancel: is_steerable && !summary.status.is_over(),
            can_resume: is_steerable
                && has_stopped_short
                && !run.rewound
                && has_room()
                && app.problem().is_none(),
        }
    }
}

pub(super) async fn reply(
    app: &App,
    status: StatusCode,
    summary: &Summary,
) -> Result<Response, ApiError> {
    let run = app.run_at(summary).await?;
    Ok((status, Json(RunView::new(app, summary, &run))).into_response())
}

/// Why a run will not go on by itself, if that needs saying.
pub(in crate::http) fn notice(app: &App, run: &Summary) -> Option<String> {
    let root = run.parent.as_ref().unwrap_or(&run.run_id);
    if run.status.is_over() || run.status == RunStatus::Running {
        None
    } else if run.starter.is_none() {
        Some(format!(
            "this run was not started through the server, and does not go on by itself; run \
             `paddock resume {root}` or, if an MCP client made the call, have it call again"
        ))
    } else if app.setups.live.fault().is_some() {
        Some("this run cannot go on while the server's config does not load; it will once that is fixed".to_owned())
    } else {
        run.has_no_worker.then(|| format!("this run {HELD_UP}"))
    }
}

/// Whether it moves on without anyone's help. A run that has its answer waits until it is claimed.
pub(super) fn is_under_way(run: &Summary) -> bool {
    !run.status.is_over() && (run.status != RunStatus::Waiting || (run.is_ready && !run.held_up))
}
