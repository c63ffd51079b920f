//! `/openapi.json`: what the handlers declare, and what holds for all of them.

use std::sync::Arc;

use axum::routing::get;
use axum::{Json, Router};
use paddock_harness::view::stream::StreamEvent;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{self, Content, Ref, RefOr, Required, ResponseBuilder};

use super::app::App;
use super::auth::is_guarded;
use super::error::ErrorBody;

const SCHEME: &str = "token";

#[derive(OpenApi)]
#[openapi(
    info(title = "Paddock", description = "Start agent runs, follow them, and answer their asks."),
    components(schemas(ErrorBody, StreamEvent))
)]
struct Frame;

pub(super) fn routes(declared: openapi::OpenApi) -> Router<App> {
    let document = Json(Arc::new(complete(declared)));
    Router::new().route("/openapi.json", get(async move || document))
}

fn complete(declared: openapi::OpenApi) -> openapi::OpenApi {
    let mut document = Frame::openapi().merge_from(declared);
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme(SCHEME, bearer);
    let refusal = ResponseBuilder::new()
        .description("A refusal or a failure. 429 and 503 come with `Retry-After`.")
        .content("application/json", Content::new(Some(Ref::from_schema_name("ErrorBody"))))
        .build();
    for (path, item) in &mut document.paths.paths {
        for operation in item.get.iter_mut().chain(&mut item.post) {
            operation.responses.responses.insert("default".to_owned(), refusal.clone().into());
            // An answer needs no body. Declaring it as an `Option` would allow `null` too.
            if let Some(RefOr::T(body)) = &mut operation.request_body
                && path.starts_with("/v1/approvals")
            {
                body.required = Some(Required::False);
            }
            if is_guarded(path) {
                operation.security = Some(vec![SecurityRequirement::new(SCHEME, [""; 0])]);
            }
        }
    }
    document
}
