//! What a supervisor and a load balancer ask. Neither needs a token.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;
use super::error::ApiError;
use super::setup::Setup;

#[derive(Serialize, ToSchema)]
struct Health {
    /// Always `ok`.
    status: &'static str,
}

const OK: Json<Health> = Json(Health { status: "ok" });

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(healthz)).routes(routes!(readyz))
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
