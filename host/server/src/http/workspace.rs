//! What this worker has: its tools, its plugins and its releases.

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use jiff::Timestamp;
use paddock_harness::release::status::{self, ReleaseStatus};
use paddock_harness::view::plugin_line::PluginLine;
use paddock_harness::view::tool::ToolLine;
use paddock_store::{Refusal, Totals};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;
use super::auth::Reader;
use super::error::ApiError;
use super::extract::Query;
use super::paging::{Listing, Page};

/// How many of a plugin's refusals are shown.
const RECENT: usize = 10;

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_tools))
        .routes(routes!(list_plugins))
        .routes(routes!(show_overview))
}

/// List the tools on offer
#[utoipa::path(
    get, path = "/v1/tools", tag = "workspace", params(Listing),
    responses((status = OK, body = Page<ToolLine>, description = "A page of tools")),
)]
async fn list_tools(
    State(app): State<App>,
    Query(listing): Query<Listing>,
) -> Result<Response, ApiError> {
    let harness = app.harness();
    let tools = harness.catalog().tools.iter().map(|tool| ToolLine::new(tool, harness.catalog()));
    Ok(Json(listing.window()?.slice(tools)).into_response())
}

/// What `paddock plugin list --json` prints, and what the plugin was lately refused.
#[derive(Serialize, ToSchema)]
#[schema(as = Plugin)]
struct PluginView<'a> {
    #[serde(flatten)]
    line: PluginLine<'a>,
    /// Newest first.
    refusals: Vec<RefusalView>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Refusal)]
struct RefusalView {
    run_id: String,
    tool: String,
    #[schema(value_type = String, format = DateTime)]
    at: Timestamp,
    tried: String,
    reason: String,
    /// The grant that would have allowed it.
    missing_grant: Option<String>,
}

impl From<Refusal> for RefusalView {
    fn from(Refusal { run_id, tool, at, access }: Refusal) -> Self {
        let missing_grant = access.decision.missing_grant.map(|grant| grant.to_string());
        let (tried, reason) = (access.deed.to_string(), access.decision.reason.to_string());
        Self { run_id, tool, at, tried, reason, missing_grant }
    }
}

/// List the plugins, with their wants, grants and latest refusals
#[utoipa::path(
    get, path = "/v1/plugins", tag = "workspace", params(Listing),
    responses((status = OK, body = Page<PluginView>, description = "A page of plugins")),
)]
async fn list_plugins(
    State(app): State<App>,
    _: Reader,
    Query(listing): Query<Listing>,
) -> Result<Response, ApiError> {
    let harness = app.harness();
    let (survey, config) = (&harness.catalog().survey, &harness.workspace().config);
    let Page { items: plugins, next_cursor } = listing.window()?.slice(survey.plugins.iter());
    let mut items = Vec::new();
    for found in plugins {
        let line = PluginLine::new(found, survey, config);
        let refusals = app.store().refusals(&found.name, &line.tools, RECENT).await?;
        items.push(PluginView { line, refusals: refusals.into_iter().map(Into::into).collect() });
    }
    Ok(Json(Page { items, next_cursor }).into_response())
}

#[derive(Serialize, ToSchema)]
struct Overview {
    /// What `/v1/runs` lists for the same `since`, added up.
    totals: Totals,
    /// Those in use, and then those that were used last. Their figures are of all the tasks that
    /// have ever ended under them, pruned ones too.
    releases: Vec<ReleaseStatus>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Period {
    /// Add up only the runs that started at this time or later.
    #[param(value_type = Option<String>, format = DateTime)]
    since: Option<Timestamp>,
}

/// Add up the runs of a period, and compare releases
#[utoipa::path(
    get, path = "/v1/overview", tag = "workspace", params(Period),
    responses((status = OK, body = Overview, description = "The figures")),
)]
async fn show_overview(
    State(app): State<App>,
    _: Reader,
    Query(Period { since }): Query<Period>,
) -> Result<Json<Overview>, ApiError> {
    let totals = app.store().totals(since.unwrap_or(Timestamp::MIN)).await?;
    let releases = status::overview(app.harness().catalog(), app.store()).await?;
    Ok(Json(Overview { totals, releases }))
}
