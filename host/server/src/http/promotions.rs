//! `/v1/promotions`

use axum::Json;
use axum::extract::State;
use jiff::Timestamp;
use paddock_harness::Answer;
use paddock_harness::skills::{self, Candidate, Record, Request};
use paddock_harness::workspace::Workspace;
use paddock_store::Role;
use serde::Serialize;
use tokio::task::spawn_blocking;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;
use super::auth::{Caller, Reader};
use super::error::ApiError;
use super::extract::{Path, Query};
use super::paging::{Listing, Page};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_promotions))
        .routes(routes!(approve_promotion))
        .routes(routes!(deny_promotion))
}

/// One version of a skill that has passed its evaluation, and waits to be put into use.
#[derive(Serialize, ToSchema)]
struct Promotion {
    id: String,
    skill: String,
    /// The hash of its files.
    digest: String,
    /// What the evaluation found.
    reason: String,
    /// What the model would be told.
    content: String,
    #[schema(value_type = String, format = DateTime)]
    expires: Timestamp,
}

impl From<Request> for Promotion {
    fn from(Request { id, skill, digest, reason, content, expires, .. }: Request) -> Self {
        Self { id, skill, digest, reason, content, expires }
    }
}

#[derive(Serialize, ToSchema)]
struct PromotionOutcome {
    /// Where the skill now is, if it was put into use.
    path: Option<String>,
    /// Why it was not, although it was approved, and the cure.
    error: Option<String>,
}

/// List the skills that wait to be promoted
#[utoipa::path(
    get, path = "/v1/promotions", tag = "approvals", params(Listing),
    responses((status = OK, body = Page<Promotion>, description = "A page of promotions")),
)]
async fn list_promotions(
    State(app): State<App>,
    _: Reader,
    Query(listing): Query<Listing>,
) -> Result<Json<Page<Promotion>>, ApiError> {
    let waiting = on_disk(&app, skills::waiting).await?;
    Ok(Json(listing.window()?.slice(waiting.into_iter().map(Promotion::from))))
}

/// Put a skill into use
#[utoipa::path(
    post, path = "/v1/promotions/{id}/approve", tag = "approvals", params(("id" = String, Path)),
    responses((status = OK, body = PromotionOutcome, description = "The yes is recorded")),
)]
async fn approve_promotion(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<PromotionOutcome>, ApiError> {
    let name = answer(&app, &caller, id, Answer::Approve).await?;
    let promote = move |workspace: &Workspace| match Candidate::read(workspace, &name)
        .and_then(|it| Record::promote(workspace, &it))
    {
        Ok((path, _)) => PromotionOutcome { path: Some(path.display().to_string()), error: None },
        Err(cause) => {
            let error =
                format!("{cause:#}. Once that is fixed, run `paddock skills promote {name}`");
            PromotionOutcome { path: None, error: Some(error) }
        }
    };
    Ok(Json(on_disk(&app, promote).await?))
}

/// Leave a skill a candidate
#[utoipa::path(
    post, path = "/v1/promotions/{id}/deny", tag = "approvals", params(("id" = String, Path)),
    responses((status = OK, body = PromotionOutcome, description = "The no is recorded")),
)]
async fn deny_promotion(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<PromotionOutcome>, ApiError> {
    answer(&app, &caller, id, Answer::Deny(None)).await?;
    Ok(Json(PromotionOutcome { path: None, error: None }))
}

/// Returns the skill's name.
async fn answer(
    app: &App,
    caller: &Caller,
    id: String,
    answer: Answer,
) -> Result<String, ApiError> {
    caller.require(&[Role::Approve], "answer an ask")?;
    let by = caller.signature();
    on_disk(app, move |workspace| {
        skills::answer(workspace, &id, &answer, &by).map_err(|error| match Request::find(workspace, &id) {
            Ok(_) => error.into(),
            Err(_) => ApiError::conflict(format!(
                "{id:.64} does not wait: it was answered, it expired, or its skill has changed; \
                 GET /v1/promotions lists what waits"
            )),
        })
    })
    .await?
}

async fn on_disk<T: Send + 'static>(
    app: &App,
    work: impl FnOnce(&Workspace) -> T + Send + 'static,
) -> Result<T, ApiError> {
    let harness = app.harness();
    spawn_blocking(move || work(harness.workspace())).await.map_err(ApiError::internal)
}
