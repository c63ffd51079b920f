//! Reads a request's path, query and body, and refuses in the API's own form.

use std::time::Duration;

use axum::body::{Bytes, HttpBody};
use axum::extract::{self, FromRequest, FromRequestParts, Request};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::app::App;
use super::error::{ApiError, Code};

const BOM: &[u8] = "\u{feff}".as_bytes();

/// The parameters in the path.
pub(crate) struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, ApiError> {
        refuse_nul(parts.uri.path())?;
        let path = extract::Path::from_request_parts(parts, app).await;
        path.map(|path| Self(path.0)).map_err(|refusal| malformed(&refusal.body_text()))
    }
}

/// The parameters in the query.
pub(crate) struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, ApiError> {
        refuse_nul(parts.uri.query().unwrap_or_default())?;
        let query = extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|refusal| malformed(&refusal.body_text()))
    }
}

/// A JSON body. None at all reads as `{}`.
pub(crate) struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<App> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &App) -> Result<Self, ApiError> {
        let kind = request.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let kind = kind.and_then(|it| it.split(';').next()).unwrap_or_default();
        let is_json = kind.trim().eq_ignore_ascii_case("application/json");
        let bytes = read(request.into_body(), app).await?;
        let json = match bytes.strip_prefix(BOM).unwrap_or(&bytes) {
            [] => b"{}",
            json if is_json => json,
            _ => {
                let cure = "the body must be JSON; send the header Content-Type: application/json";
                return Err(ApiError::new(Code::UnsupportedMediaType, cure));
            }
        };
        let body = axum::Json::from_bytes(json);
        body.map(|body| Self(body.0)).map_err(|refusal| malformed(&refusal.body_text()))
    }
}

async fn read(body: axum::body::Body, app: &App) -> Result<Bytes, ApiError> {
    let (kb, seconds) = app.setting(|it| (it.max_body_kb, it.client_timeout_seconds));
    let too_large = || {
        let message = format!("the body is over {kb} KiB; send less, or raise `serve.max_body_kb`");
        ApiError::new(Code::TooLarge, message)
    };
    if body.size_hint().lower() > kb as u64 * 1024 {
        return Err(too_large());
    }
    match timeout(Duration::from_secs(seconds), Limited::new(body, kb * 1024).collect()).await {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(cause)) => {
            Err(ApiError::invalid(format!("the body broke off ({cause}); send it again")))
        }
        Err(_) => Err(ApiError::new(
            Code::Timeout,
            format!(
                "the body took over {seconds} s; send it faster, or raise `serve.client_timeout_seconds`"
            ),
        )),
    }
}

/// PostgreSQL holds no such text, and would fail on the query.
fn refuse_nul(encoded: &str) -> Result<(), ApiError> {
    if encoded.contains("%00") { Err(malformed("the URL holds a NUL character")) } else { Ok(()) }
}

fn malformed(cause: &str) -> ApiError {
    ApiError::invalid(format!("{cause:.500}; /openapi.json describes the request"))
}
