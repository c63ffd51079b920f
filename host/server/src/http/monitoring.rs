//! `/metrics`, for Prometheus, and what each reply adds to the metrics and the log.

use axum::extract::{MatchedPath, Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::{App, Load};
use super::auth::Reader;
use super::error::{ApiError, Cause};
use super::metrics::Gauges;

const FORMAT: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Counts a request, and logs the cause if it failed.
pub(super) async fn record_request(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let response = next.run(request).await;
    app.metrics
        .count_request(route.as_ref().map_or("", MatchedPath::as_str), response.status().as_str());
    if let Some(Cause(cause)) = response.extensions().get() {
        app.log.warn_once(cause);
    }
    response
}

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(show_metrics))
}

/// Give this process's metrics
#[utoipa::path(
    get, path = "/metrics", tag = "service",
    responses((status = OK, body = String, content_type = "application/openmetrics-text", description = "The metrics")),
)]
async fn show_metrics(State(app): State<App>, _: Reader) -> Result<Response, ApiError> {
    let Load { running, streams } = app.load();
    let (queued, open_asks) =
        (app.store().queue_length().await?, app.store().open_ask_count().await?);
    let text = app
        .metrics
        .encode(Gauges { running, streams, queued, open_asks })
        .map_err(ApiError::internal)?;
    Ok(([(CONTENT_TYPE, FORMAT)], text).into_response())
}
