//! `/v1/runs`

mod start;
mod stream;
mod timeline;
mod view;

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use jiff::Timestamp;
use paddock_agent::StoreError;
use paddock_agent::run::{Ending, Event};
use paddock_harness::Error;
use paddock_store::{Cancellation, Filter, Role, RunStatus, Summary};
use serde::Deserialize;
use tokio::time::{Instant, timeout_at};
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::view::{is_under_way, reply};
use super::app::App;
use super::auth::Caller;
use super::error::ApiError;
use super::extract::{Path, Query};
use super::health::accepting;
use super::paging::{Page, Window};
use super::subscription::Subscription;

pub(super) use self::view::{RunView, notice};

const MAX_WAIT_SECONDS: u64 = 600;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(start::start_run, list_runs))
        .routes(routes!(show_run))
        .routes(routes!(stream::stream_run))
        .routes(routes!(cancel_run))
        .routes(routes!(resume_run))
        .routes(routes!(timeline::show_timeline))
        .routes(routes!(timeline::show_request))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Listing {
    /// Only runs with this status.
    #[param(pattern = "^[a-z]+$")]
    status: Option<String>,
    /// Only the turns of this conversation.
    session: Option<String>,
    /// Only runs whose task or id holds this text.
    search: Option<String>,
    /// Only runs that started at this time or later.
    #[param(value_type = Option<String>, format = DateTime)]
    since: Option<Timestamp>,
    /// At most this many, from 1 to 200. The default is 50.
    #[param(minimum = 1, maximum = 200)]
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct WaitQuery {
    /// Hold the reply until the run ends or waits for a person, for at most this many seconds.
    #[param(maximum = 600)]
    wait: Option<u64>,
}

/// List runs, newest first
///
/// A token with the role `run` sees only its own. A workflow or a plan is listed as its root.
#[utoipa::path(
    get, path = "/v1/runs", tag = "runs", params(Listing),
    responses((status = OK, body = Page<Summary>, description = "A page of runs")),
)]
async fn list_runs(
    State(app): State<App>,
    caller: Caller,
    Query(Listing { status, session, search, since, limit, cursor }): Query<Listing>,
) -> Result<Json<Page<Summary>>, ApiError> {
    let status =
        status.map(|name| RunStatus::from_name(&name).ok_or_else(unknown_status)).transpose()?;
    let window = Window::new(limit, cursor.as_deref())?;
    let filter = Filter {
        status,
        session: session.as_deref(),
        starter: caller.confined_to(),
        since,
        search: search.as_deref().filter(|text| !text.is_empty()),
        before: window.from,
        limit: window.reach(),
    };
    Ok(Json(window.page(app.store().list(&filter).await?, |run| run.cursor)))
}

fn unknown_status() -> ApiError {
    let names: Vec<_> = RunStatus::ALL.iter().map(|status| status.name()).collect();
    ApiError::invalid(format!("`status` must be one of {}", names.join(", ")))
}

/// Show a run
#[utoipa::path(
    get, path = "/v1/runs/{id}", tag = "runs", params(("id" = String, Path), WaitQuery),
    responses((status = OK, body = RunView, description = "The run")),
)]
async fn show_run(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    Query(wait): Query<WaitQuery>,
) -> Result<Response, ApiError> {
    let summary = wait.hold(&app, &caller)?.until_stopped(&id).await?;
    reply(&app, StatusCode::OK, &summary).await
}

/// Cancel a run
///
/// A run that is under way stops at its next safe point, on whichever worker has it.
#[utoipa::path(
    post, path = "/v1/runs/{id}/cancel", tag = "runs", params(("id" = String, Path)),
    responses((status = ACCEPTED, body = RunView, description = "It has stopped, or soon will")),
)]
async fn cancel_run(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Response, ApiError> {
    check_steerable(&app, &caller, &id).await?;
    let cancellation = match app.harness().cancel(&id).await {
        Err(Error::Store(StoreError::Conflict)) => {
            return Err(ApiError::conflict(format!(
                "run {id} was resumed outside the API; stop it there"
            )));
        }
        cancellation => cancellation?,
    };
    let summary = app.summary_for(&caller, &id).await?;
    if cancellation == Cancellation::Done {
        app.observe(&app.run_at(&summary).await?, &Event::Stopped(Ending::Cancelled));
    } else if cancellation == Cancellation::TooLate && summary.status != RunStatus::Cancelled {
        let status = summary.status;
        return Err(ApiError::conflict(format!(
            "run {id} has ended with the status {status}, so there is nothing to cancel"
        )));
    }
    reply(&app, StatusCode::ACCEPTED, &summary).await
}

/// Go on with a run that was cancelled, failed or met a limit
#[utoipa::path(
    post, path = "/v1/runs/{id}/resume", tag = "runs", params(("id" = String, Path)),
    responses((status = ACCEPTED, body = RunView, description = "It is queued")),
)]
async fn resume_run(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Response, ApiError> {
    check_steerable(&app, &caller, &id).await?;
    let most = app.setting(|it| it.max_queued);
    if app.store().queue_length().await? >= most {
        return Err(start::queue_full(most));
    }
    let queued = app.store().requeue(&id, &accepting(&app).await?.fingerprint).await?;
    let summary = app.summary_for(&caller, &id).await?;
    if !queued {
        let cure = match summary.status {
            RunStatus::Finished => "to say more, start a run in the same session".to_owned(),
            _ => view::notice(&app, &summary).unwrap_or_else(|| "it goes on by itself".to_owned()),
        };
        return Err(ApiError::conflict(format!("run {id} is {}; {cure}", summary.status)));
    }
    reply(&app, StatusCode::ACCEPTED, &summary).await
}

async fn check_steerable(app: &App, caller: &Caller, id: &str) -> Result<(), ApiError> {
    caller.require(&[Role::Approve, Role::Run], "cancel or resume a run")?;
    match app.summary_for(caller, id).await? {
        Summary { parent: Some(root), .. } => {
            Err(ApiError::conflict(format!("run {id} is a part of run {root}; name that one")))
        }
        Summary { starter: None, .. } => Err(ApiError::conflict(format!(
            "run {id} was not started through the API; stop or resume it where it was"
        ))),
        _ => Ok(()),
    }
}

/// A request that may be held.
struct LongPoll<'a> {
    app: &'a App,
    caller: &'a Caller,
    until: Option<(Subscription, Instant)>,
}

impl WaitQuery {
    fn hold<'a>(&self, app: &'a App, caller: &'a Caller) -> Result<LongPoll<'a>, ApiError> {
        let until = match self.wait {
            None | Some(0) => None,
            Some(seconds @ ..=MAX_WAIT_SECONDS) => Some((
                Subscription::begin(app, caller)?,
                Instant::now() + Duration::from_secs(seconds),
            )),
            Some(_) => Err(ApiError::invalid(format!(
                "`wait` must be at most {MAX_WAIT_SECONDS}; ask again, or follow the run's events"
            )))?,
        };
        Ok(LongPoll { app, caller, until })
    }
}

impl LongPoll<'_> {
    async fn until_stopped(mut self, id: &str) -> Result<Summary, ApiError> {
        self.until = self.until.map(|(subscription, end)| (subscription.following(id), end));
        loop {
            let summary = self.app.summary_for(self.caller, id).await?;
            let Some((subscription, deadline)) =
                self.until.as_mut().filter(|_| is_under_way(&summary))
            else {
                return Ok(summary);
            };
            if timeout_at(*deadline, subscription.next_change()).await != Ok(true) {
                self.until = None;
            }
        }
    }
}
