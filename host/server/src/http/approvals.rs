//! `/v1/approvals`

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use paddock_agent::observation;
use paddock_agent::run::{Call, CallStatus, Choice};
use paddock_harness::runs::StoredAsk;
use paddock_harness::{Answer, ApprovalView, Error, Unanswerable};
use paddock_store::Role;
use serde::{Deserialize, Serialize};
use tokio::task::{spawn_blocking, yield_now};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;
use super::auth::{Caller, Reader};
use super::error::ApiError;
use super::extract::{Body, Path, Query};
use super::health::accepting;
use super::paging::{Page, Window};
use super::runs::notice;

const MAX_REASON_CHARS: usize = 2000;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_approvals))
        .routes(routes!(show_approval))
        .routes(routes!(approve))
        .routes(routes!(deny))
}

/// What `paddock approvals show --json` prints, and how the ask stands.
#[derive(Serialize, ToSchema)]
#[schema(as = Approval)]
pub(super) struct ApprovalDetail {
    #[serde(flatten)]
    pub view: ApprovalView,
    /// What is wanted, on one line.
    headline: String,
    /// The run at the top of the tree, which may be `run_id` itself.
    pub root_run_id: String,
    /// The task of that run.
    task: String,
    /// The token that started it. Null for a run from the command line or over MCP, which does
    /// not go on by itself.
    pub started_by: Option<String>,
    /// Set if an answer will not resume that run. It says how to fix that.
    notice: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub asked: Timestamp,
    status: ApprovalStatus,
    decided: Option<Decision>,
    /// What the model was told, if the call has since failed or its effect is unknown.
    call_error: Option<String>,
}

/// `moot`: its run has moved on or was cancelled.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = Standing)]
enum ApprovalStatus {
    Waiting,
    Approved,
    Denied,
    Expired,
    Moot,
}

#[derive(Serialize, ToSchema)]
struct Decision {
    /// Who decided, and through what.
    by: String,
    #[schema(value_type = String, format = DateTime)]
    at: Timestamp,
    /// Why it was denied.
    reason: Option<String>,
    /// The paths that were chosen, if a review was approved in part.
    #[serde(skip_serializing_if = "Option::is_none")]
    only: Option<Vec<String>>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Yes {
    #[serde(default)]
    remember: Span,
    /// For a review: land these files or folders, and discard its other changes.
    only: Option<Vec<String>>,
}

/// For how long a yes also covers the ask's `scopes`.
#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Span {
    #[default]
    Once,
    Run,
    Always,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct No {
    /// Why, for the model to read. It sends a review back to the agent; without it, the review's
    /// changes are discarded.
    reason: Option<String>,
}

/// In which form an ask's changes come.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum DiffForm {
    /// As `diff`.
    Text,
    /// As `files`.
    Data,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ListQuery {
    /// At most this many, from 1 to 200. The default is 50.
    #[param(minimum = 1, maximum = 200)]
    limit: Option<usize>,
    /// The `next_cursor` of the page before.
    cursor: Option<String>,
    /// `data` gives changes as `files`, in place of the text in `diff`.
    #[param(inline)]
    diff: Option<DiffForm>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ShowQuery {
    /// `data` gives changes as `files`, in place of the text in `diff`.
    #[param(inline)]
    diff: Option<DiffForm>,
}

/// List what waits for a person, oldest first
#[utoipa::path(
    get, path = "/v1/approvals", tag = "approvals", params(ListQuery),
    responses((status = OK, body = Page<ApprovalDetail>, description = "A page of asks")),
)]
async fn list_approvals(
    State(app): State<App>,
    _: Reader,
    Query(ListQuery { limit, cursor, diff }): Query<ListQuery>,
) -> Result<Response, ApiError> {
    let window = Window::new(limit, cursor.as_deref())?;
    let asks = app.store().open_asks(window.from, window.reach()).await?;
    let Page { items: asks, next_cursor } = window.page(asks, |(cursor, _)| *cursor);
    let (runs, mut items) = (app.harness().runs(), Vec::new());
    for (_, id) in asks {
        let ask = runs.unless_damaged(detail(&app, &id).await).await?;
        items.extend(ask.map(|ask| ask.with_diff(diff)));
        // Small records are read on this thread, and a page of them adds up.
        yield_now().await;
    }
    reply(Page { items, next_cursor }).await
}

/// Show an ask, answered or not
#[utoipa::path(
    get, path = "/v1/approvals/{id}", tag = "approvals", params(("id" = String, Path), ShowQuery),
    responses((status = OK, body = ApprovalDetail, description = "The ask")),
)]
async fn show_approval(
    State(app): State<App>,
    _: Reader,
    Path(id): Path<String>,
    Query(ShowQuery { diff }): Query<ShowQuery>,
) -> Result<Response, ApiError> {
    reply(detail(&app, &id).await.map_err(refusal)?.with_diff(diff)).await
}

/// Say yes to exactly what the ask shows
#[utoipa::path(
    post, path = "/v1/approvals/{id}/approve", tag = "approvals", params(("id" = String, Path)),
    request_body = Yes,
    responses((status = OK, body = ApprovalDetail, description = "The ask, approved")),
)]
async fn approve(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    Body(Yes { remember, only }): Body<Yes>,
) -> Result<Response, ApiError> {
    let choice = match (remember, only) {
        (Span::Once, None) => Answer::Approve,
        (Span::Run, None) => Answer::ApproveForRun,
        (Span::Always, None) => Answer::ApproveAlways,
        (Span::Once, Some(paths)) => Answer::ApproveOnly(paths),
        (_, Some(_)) => {
            return Err(ApiError::invalid("a yes to `only` some files cannot be remembered"));
        }
    };
    answer(&app, &caller, &id, choice).await
}

/// Say no
#[utoipa::path(
    post, path = "/v1/approvals/{id}/deny", tag = "approvals", params(("id" = String, Path)),
    request_body = No,
    responses((status = OK, body = ApprovalDetail, description = "The ask, denied")),
)]
async fn deny(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    Body(No { reason }): Body<No>,
) -> Result<Response, ApiError> {
    if reason.as_ref().is_some_and(|reason| reason.chars().count() > MAX_REASON_CHARS) {
        let message = format!("`reason` is over {MAX_REASON_CHARS} characters; shorten it");
        return Err(ApiError::invalid(message));
    }
    answer(&app, &caller, &id, Answer::Deny(reason)).await
}

async fn answer(
    app: &App,
    caller: &Caller,
    id: &str,
    answer: Answer,
) -> Result<Response, ApiError> {
    caller.require(&[Role::Approve], "answer an ask")?;
    let runs = app.harness().runs();
    // No worker will take this answer up, so it is refused unless it can be carried out here.
    if runs.ask(id).await.map_err(refusal)?.is_review_of_ended_run() {
        accepting(app).await?;
    }
    let (ask, event) = runs.answer(id, answer, caller.signature()).await.map_err(refusal)?;
    app.observe(&ask.run, &event);
    if ask.is_review_of_ended_run() {
        // On a task of its own, or a caller that goes away would leave the run interrupted.
        let (harness, id) = (accepting(app).await?.harness, ask.run.id.clone());
        let finishing = tokio::spawn(async move { harness.finish_review(&id).await.map(drop) });
        finishing.await.map_err(ApiError::internal)??;
    }
    reply(describe(app, ask).await?).await
}

/// Adds the cure to an error about one ask.
fn refusal(error: Error) -> ApiError {
    match error {
        Error::NotFound(what) => {
            ApiError::not_found(format!("{what}; GET /v1/approvals lists them"))
        }
        Error::Unanswerable(why @ Unanswerable::AskedEveryTime(_)) => {
            ApiError::invalid(format!("{why}; leave out `remember`"))
        }
        Error::Unanswerable(why @ Unanswerable::Selection(..)) => {
            ApiError::invalid(why.to_string())
        }
        Error::Unanswerable(why @ Unanswerable::Cancelled(_)) => {
            ApiError::conflict(format!("{why}; resume the run first"))
        }
        Error::Unanswerable(why) => {
            ApiError::conflict(format!("{why}; GET /v1/approvals lists what waits"))
        }
        other => other.into(),
    }
}

/// Diffs can come to megabytes, so they are turned into JSON on another thread.
async fn reply(body: impl Serialize + Send + 'static) -> Result<Response, ApiError> {
    spawn_blocking(move || Json(body).into_response()).await.map_err(ApiError::internal)
}

/// The ask `id` as it stands.
pub(super) async fn detail(app: &App, id: &str) -> Result<ApprovalDetail, Error> {
    describe(app, app.harness().runs().ask(id).await?).await
}

async fn describe(app: &App, ask: StoredAsk) -> Result<ApprovalDetail, Error> {
    let StoredAsk { approval, run, root } = ask;
    let view = app.harness().runs().view(&run, &approval.ask).await?;
    let status = match &approval.answer {
        Some(_) if approval.granted() => ApprovalStatus::Approved,
        Some(_) => ApprovalStatus::Denied,
        None if approval.expired(Timestamp::now()) => ApprovalStatus::Expired,
        None if approval.moot || root.has_withdrawn_its_asks() => ApprovalStatus::Moot,
        None => ApprovalStatus::Waiting,
    };
    let has_failed =
        |call: &&Call| matches!(call.status(), CallStatus::Error | CallStatus::Unknown);
    let failed = approval.ask.call().and_then(|id| run.call(id)).filter(has_failed);
    let call_error = failed.map(|call| format!("{:.MAX_REASON_CHARS$}", observation(&run, call)));
    let decided = approval.answer.map(|(answer, at)| Decision {
        by: answer.by,
        at,
        only: if let Choice::Only(paths) = &answer.choice { Some(paths.clone()) } else { None },
        reason: if let Choice::No(reason) = answer.choice { reason } else { None },
    });
    Ok(ApprovalDetail {
        headline: view.headline(),
        view,
        notice: notice(app, &root),
        root_run_id: root.run_id,
        task: root.task,
        started_by: root.starter,
        asked: approval.asked,
        status,
        decided,
        call_error,
    })
}

impl ApprovalDetail {
    fn with_diff(self, form: Option<DiffForm>) -> Self {
        match form {
            Some(DiffForm::Data) => Self { view: self.view.with_diff_as_data(), ..self },
            Some(DiffForm::Text) | None => self,
        }
    }
}
