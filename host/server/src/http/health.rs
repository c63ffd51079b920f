//! Whether the server can work, for a supervisor, a load balancer and the page.

use axum::Json;
use axum::extract::State;
use paddock_harness::text::counted;
use paddock_store::Role;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;
use super::auth::Caller;
use super::error::ApiError;
use super::setup::{HELD_UP, Setup};

#[derive(Serialize, ToSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
}

const OK: Json<Health> = Json(Health { status: "ok" });

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(healthz))
        .routes(routes!(readyz))
        .routes(routes!(show_status))
}

/// Say that the process is alive
#[utoipa::path(get, path = "/healthz", tag = "service", responses((status = 200, body = Health, description = "It is")))]
async fn healthz() -> Json<Health> {
    OK
}

/// Say whether it takes runs
///
/// It does not while it drains, its config is broken, it has no model, or the store cannot be written.
#[utoipa::path(get, path = "/readyz", tag = "service", responses((status = 200, body = Health, description = "It does")))]
async fn readyz(State(app): State<App>) -> Result<Json<Health>, ApiError> {
    accepting(&app).await?;
    app.store().check_ready().await?;
    Ok(OK)
}

#[derive(Serialize, ToSchema)]
struct ServerStatus {
    /// Why no run can start or go on here. A `run` token is not told the details.
    problem: Option<String>,
    /// Set if some runs have no worker that could take them. It says how many, and the cure.
    stuck: Option<String>,
}

/// Say what is wrong with the config or the model, if anything
#[utoipa::path(get, path = "/v1/status", tag = "service", responses((status = OK, body = ServerStatus, description = "The status")))]
async fn show_status(
    State(app): State<App>,
    caller: Caller,
) -> Result<Json<ServerStatus>, ApiError> {
    if caller.role == Role::Run {
        let vague = "the server's config or model is not usable; tell whoever runs it";
        return Ok(Json(ServerStatus {
            problem: app.problem().map(|_| vague.to_owned()),
            stuck: None,
        }));
    }
    let runs: usize = app.store().orphans().await?.iter().map(|(_, runs)| runs).sum();
    let stuck = (runs > 0).then(|| format!("{} {HELD_UP}", counted(runs, "unfinished run")));
    Ok(Json(ServerStatus { problem: app.problem(), stuck }))
}

/// What a new run would be started with, unless none is to start here.
pub(super) async fn accepting(app: &App) -> Result<Setup, ApiError> {
    if app.draining.is_cancelled() {
        return Err(ApiError::unavailable("the server is stopping; try again, or try another"));
    }
    let setup = app.setups.current().await;
    setup.filter(|it| app.has_model(&it.harness)).ok_or_else(|| {
        ApiError::unavailable("the server's config or model is not usable; see the server's log")
    })
}
