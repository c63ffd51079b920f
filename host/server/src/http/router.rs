//! Every route, and what each request passes through first.

use axum::Router;
use axum::http::{Method, Uri};
use axum::middleware::{from_fn_with_state, map_response};
use utoipa_axum::router::OpenApiRouter;

use super::app::App;
use super::error::{ApiError, Code};
use super::{
    approvals, auth, guard, health, monitoring, openapi, page, promotions, remembered, runs,
    streams, workspace,
};

pub(super) fn of(app: &App) -> Router {
    let (api, document) = OpenApiRouter::new()
        .merge(runs::routes())
        .merge(approvals::routes())
        .merge(remembered::routes())
        .merge(promotions::routes())
        .merge(streams::routes())
        .merge(auth::routes())
        .merge(health::routes())
        .merge(workspace::routes())
        .merge(monitoring::routes())
        .split_for_parts();
    // The last layer is the first that a request meets.
    api.merge(openapi::routes(document))
        .merge(page::routes())
        .fallback(no_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn_with_state(app.clone(), auth::require_token))
        .layer(from_fn_with_state(app.clone(), guard::refuse_foreign))
        .layer(map_response(guard::add_headers))
        .layer(from_fn_with_state(app.clone(), monitoring::record_request))
        .with_state(app.clone())
}

async fn no_route(uri: Uri) -> ApiError {
    ApiError::not_found(format!("there is no route {:.200}; /openapi.json lists them", uri.path()))
}

async fn wrong_method(method: Method) -> ApiError {
    let message = format!("this route takes no {:.20}; see the Allow header", method.as_str());
    ApiError::new(Code::MethodNotAllowed, message)
}
