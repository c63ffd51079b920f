//! `/v1/remembered`

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use jiff::Timestamp;
use paddock_harness::catalog::Catalog;
use paddock_policy::Scope;
use paddock_store::{RememberedAnswer, Role};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;
use super::auth::{Caller, Reader};
use super::error::ApiError;
use super::extract::{Path, Query};
use super::paging::{Listing, Page};

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_remembered)).routes(routes!(revoke))
}

/// A yes that also settles later asks.
#[derive(Serialize, ToSchema)]
#[schema(as = RememberedAnswer)]
struct RememberedView {
    /// The ask that it was given to.
    id: String,
    /// The one run that it holds for, unless it holds always.
    run_id: Option<String>,
    plugin: String,
    /// The plugin's SHA-256 at the time.
    digest: String,
    /// Whether the plugin still has that digest. The answer settles nothing while it has not.
    applies: bool,
    /// `write`, `http`, `exec` or `call`.
    action: &'static str,
    /// What it covers.
    scopes: Vec<String>,
    /// Whether it also holds in a run that has read private data.
    private: bool,
    /// Who gave it.
    by: String,
    #[schema(value_type = String, format = DateTime)]
    at: Timestamp,
}

impl RememberedView {
    /// `entries` are those of one answer.
    fn of(entries: &[RememberedAnswer], catalog: &Catalog) -> Option<Self> {
        let RememberedAnswer { id, run_id, entry, by, at } = entries.first()?;
        let plugin = catalog.survey.plugins.iter().find(|found| found.name == entry.plugin);
        Some(Self {
            id: id.clone(),
            run_id: run_id.clone(),
            plugin: entry.plugin.clone(),
            digest: entry.digest.clone(),
            applies: plugin
                .and_then(|it| it.described())
                .is_some_and(|it| it.digest == entry.digest),
            action: match entry.scope {
                Scope::Folder(_) => "write",
                Scope::Requests { .. } => "http",
                Scope::Program(_) => "exec",
                _ => "call",
            },
            scopes: entries.iter().map(|it| it.entry.scope.to_string()).collect(),
            private: entry.private,
            by: by.clone(),
            at: *at,
        })
    }
}

/// List the answers that were given for a run or for always, oldest first
#[utoipa::path(
    get, path = "/v1/remembered", tag = "approvals", params(Listing),
    responses((status = OK, body = Page<RememberedView>, description = "A page of answers")),
)]
async fn list_remembered(
    State(app): State<App>,
    _: Reader,
    Query(listing): Query<Listing>,
) -> Result<Json<Page<RememberedView>>, ApiError> {
    let (entries, harness) = (app.store().remembered_answers().await?, app.harness());
    let answers = entries.chunk_by(|a, b| a.id == b.id);
    Ok(Json(
        listing.window()?.slice(answers.filter_map(|it| RememberedView::of(it, harness.catalog()))),
    ))
}

/// Take a remembered answer back
#[utoipa::path(
    post, path = "/v1/remembered/{id}/revoke", tag = "approvals", params(("id" = String, Path)),
    responses((status = NO_CONTENT, description = "What it covered asks again")),
)]
async fn revoke(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<StatusCode, ApiError> {
    caller.require(&[Role::Approve], "revoke an answer")?;
    app.store().revoke(&id).await?.then_some(StatusCode::NO_CONTENT).ok_or_else(|| {
        ApiError::not_found(format!(
            "nothing is remembered as `{id:.64}`; GET /v1/remembered lists what is"
        ))
    })
}
