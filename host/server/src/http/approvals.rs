//! `/v1/approvals`

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use paddock_agent::run::{Answer, Approval, Ask, Choice, Event, Run};
use paddock_agent::{Store, amend};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;
use super::auth::{Caller, Reader};
use super::error::ApiError;
use super::extract::{Body, Path, Query};
use super::paging::{Listing, Page};
use super::runs::notice;
use crate::approver::{Inquiry, Unanswerable, check_answerable};
use crate::store::{Role, Summary};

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
pub(super) struct ApprovalView {
    #[serde(flatten)]
    pub inquiry: Inquiry,
    /// What is wanted, on one line.
    headline: String,
    /// The run at the top of the tree, which may be `run_id` itself.
    pub root_run_id: String,
    /// The task of that run.
    task: String,
    /// The token that started it. Null for a run from the command line or over MCP, which does
    /// not go on by itself.
    pub started_by: Option<String>,
    /// Why that run would not go on after an answer, and the cure.
    notice: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub asked: Timestamp,
    status: Standing,
    decided: Option<Decision>,
}

/// `moot`: its run has moved on or was cancelled.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Standing {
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
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Yes {
    #[serde(default)]
    remember: Span,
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
    /// Why, for the model to read.
    reason: Option<String>,
}

/// List what waits for a person, oldest first
#[utoipa::path(
    get, path = "/v1/approvals", tag = "approvals", params(Listing),
    responses((status = OK, body = Page<ApprovalView>, description = "A page of asks")),
)]
async fn list_approvals(
    State(app): State<App>,
    _: Reader,
    Query(listing): Query<Listing>,
) -> Result<Json<Page<ApprovalView>>, ApiError> {
    let window = listing.window()?;
    let asks = app.store().open_asks(window.from, window.reach()).await?;
    let Page { items: asks, next_cursor } = window.page(asks, |(cursor, _)| *cursor);
    let mut items = Vec::new();
    for (_, id) in asks {
        items.push(view(&app, &id).await?);
    }
    Ok(Json(Page { items, next_cursor }))
}

/// Show an ask, answered or not
#[utoipa::path(
    get, path = "/v1/approvals/{id}", tag = "approvals", params(("id" = String, Path)),
    responses((status = OK, body = ApprovalView, description = "The ask")),
)]
async fn show_approval(
    State(app): State<App>,
    _: Reader,
    Path(id): Path<String>,
) -> Result<Json<ApprovalView>, ApiError> {
    view(&app, &id).await.map(Json)
}

/// Say yes to exactly what the ask shows
#[utoipa::path(
    post, path = "/v1/approvals/{id}/approve", tag = "approvals", params(("id" = String, Path)),
    request_body = Option<Yes>,
    responses((status = OK, body = ApprovalView, description = "The ask, approved")),
)]
async fn approve(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    Body(Yes { remember }): Body<Yes>,
) -> Result<Json<ApprovalView>, ApiError> {
    let choice = match remember {
        Span::Once => Choice::Once,
        Span::Run => Choice::Run,
        Span::Always => Choice::Always,
    };
    answer(&app, &caller, &id, choice).await.map(Json)
}

/// Say no
#[utoipa::path(
    post, path = "/v1/approvals/{id}/deny", tag = "approvals", params(("id" = String, Path)),
    request_body = Option<No>,
    responses((status = OK, body = ApprovalView, description = "The ask, denied")),
)]
async fn deny(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    Body(No { reason }): Body<No>,
) -> Result<Json<ApprovalView>, ApiError> {
    let reason = reason.filter(|reason| !reason.trim().is_empty());
    if reason.as_ref().is_some_and(|reason| reason.chars().count() > MAX_REASON_CHARS) {
        let message = format!("`reason` is over {MAX_REASON_CHARS} characters; shorten it");
        return Err(ApiError::invalid(message));
    }
    answer(&app, &caller, &id, Choice::No(reason)).await.map(Json)
}

async fn answer(
    app: &App,
    caller: &Caller,
    id: &str,
    choice: Choice,
) -> Result<ApprovalView, ApiError> {
    caller.require(&[Role::Approve], "answer an ask")?;
    let root = root_of(app, &load(app, id).await?).await?;
    let answer = Answer { choice, by: format!("token {} (API)", caller.name) };
    let event = Event::Answered(id.to_owned(), answer.clone());
    let run = amend(app.store(), Ask::run_of(id).unwrap_or_default(), |run| {
        check_answerable(find(run, id)?, &root, &answer.choice)
            .map(|()| event.clone())
            .map_err(refusal)
    })
    .await?;
    app.observe(&run, &event);
    describe(app, &run, root, id).await
}

fn refusal(why: Unanswerable) -> ApiError {
    match why {
        Unanswerable::AskedEveryTime(_) => {
            ApiError::invalid(format!("{why}; leave out `remember`"))
        }
        Unanswerable::Cancelled(_) => ApiError::conflict(format!("{why}; resume the run first")),
        _ => ApiError::conflict(format!("{why}; GET /v1/approvals lists what waits")),
    }
}

/// The ask `id` as it stands.
pub(super) async fn view(app: &App, id: &str) -> Result<ApprovalView, ApiError> {
    let run = load(app, id).await?;
    describe(app, &run, root_of(app, &run).await?, id).await
}

async fn describe(app: &App, run: &Run, root: Summary, id: &str) -> Result<ApprovalView, ApiError> {
    let approval = find(run, id)?;
    let inquiry = Inquiry::of(app.store(), run, &approval.ask).await?;
    let status = match &approval.answer {
        Some(_) if approval.granted() => Standing::Approved,
        Some(_) => Standing::Denied,
        None if approval.expired(Timestamp::now()) => Standing::Expired,
        None if approval.moot || root.has_withdrawn_its_asks() => Standing::Moot,
        None => Standing::Waiting,
    };
    let decided = approval.answer.clone().map(|(Answer { choice, by }, at)| Decision {
        by,
        at,
        reason: if let Choice::No(reason) = choice { reason } else { None },
    });
    Ok(ApprovalView {
        headline: inquiry.headline(),
        inquiry,
        notice: notice(&root),
        root_run_id: root.run_id,
        task: root.task,
        started_by: root.starter,
        asked: approval.asked,
        status,
        decided,
    })
}

/// The run that has the ask `id`.
async fn load(app: &App, id: &str) -> Result<Run, ApiError> {
    let run_id = Ask::run_of(id).ok_or_else(|| no_such(id))?;
    let run = Run::fold(run_id, &app.store().records(run_id).await?);
    find(&run, id)?;
    Ok(run)
}

async fn root_of(app: &App, run: &Run) -> Result<Summary, ApiError> {
    app.store().summary(run.root()).await?.ok_or_else(|| no_such(&run.id))
}

fn find<'a>(run: &'a Run, id: &str) -> Result<&'a Approval, ApiError> {
    run.approvals.iter().find(|approval| approval.ask.id == id).ok_or_else(|| no_such(id))
}

fn no_such(id: &str) -> ApiError {
    ApiError::not_found(format!("there is no approval `{id:.64}`; GET /v1/approvals lists them"))
}
