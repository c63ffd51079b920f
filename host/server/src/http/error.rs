//! The one form of every refusal.

use std::fmt::Display;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use paddock_agent::StoreError;
use serde::Serialize;
use utoipa::ToSchema;

use crate::exit::Exit;
use crate::output;

/// Why a request was not carried out.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Error)]
pub(crate) struct ApiError {
    code: Code,
    /// The cause and the cure, for a person.
    message: String,
    #[serde(skip)]
    retry_after: Option<Duration>,
}

/// The body of every reply whose status is 400 or above.
#[derive(Serialize, ToSchema)]
pub(crate) struct ErrorBody {
    error: ApiError,
}

/// The kind of an error, for a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ErrorCode)]
pub(crate) enum Code {
    Invalid,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    Timeout,
    Conflict,
    TooLarge,
    UnsupportedMediaType,
    RateLimited,
    Internal,
    Unavailable,
}

impl Code {
    fn status(self) -> StatusCode {
        match self {
            Self::Invalid => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::Timeout => StatusCode::REQUEST_TIMEOUT,
            Self::Conflict => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::UnsupportedMediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::RateLimited => StatusCode::TOO_MANY_REQUESTS,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl ApiError {
    pub(crate) fn new(code: Code, message: impl Display) -> Self {
        Self { code, message: message.to_string(), retry_after: None }
    }

    pub(crate) fn invalid(message: impl Display) -> Self {
        Self::new(Code::Invalid, message)
    }

    pub(crate) fn forbidden(message: impl Display) -> Self {
        Self::new(Code::Forbidden, message)
    }

    pub(crate) fn not_found(message: impl Display) -> Self {
        Self::new(Code::NotFound, message)
    }

    pub(crate) fn conflict(message: impl Display) -> Self {
        Self::new(Code::Conflict, message)
    }

    /// The same request may succeed soon.
    pub(crate) fn unavailable(message: impl Display) -> Self {
        Self::new(Code::Unavailable, message).retry_after(Duration::from_secs(1))
    }

    pub(crate) fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let (code, wait) = (self.code, self.retry_after);
        let mut response = (code.status(), Json(ErrorBody { error: self })).into_response();
        let headers = response.headers_mut();
        if let Some(wait) = wait {
            headers.insert(RETRY_AFTER, (wait.as_secs_f64().ceil() as u64).max(1).into());
        }
        if code == Code::Unauthorized {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

/// The cause names hosts and paths, so it goes to the operator and not to the client.
impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        complain(&error);
        Self::unavailable("the store cannot be used; try again, or see the server's log")
    }
}

impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast::<StoreError>() {
            Ok(error) => error.into(),
            Err(error) if Exit::of(&error) == Exit::Usage => Self::invalid(format!("{error:#}")),
            Err(error) => {
                complain(format!("{error:#}"));
                Self::new(Code::Internal, "the server failed; its log has the cause")
            }
        }
    }
}

/// Tells the operator of a fault, but not again for each request and run that meets it.
pub(super) fn complain(fault: impl Display) {
    const AGAIN_AFTER: Duration = Duration::from_secs(60);
    const REMEMBERED: usize = 32;
    static SAID: Mutex<Vec<(String, Instant)>> = Mutex::new(Vec::new());

    let fault = fault.to_string();
    let mut said = SAID.lock().unwrap_or_else(PoisonError::into_inner);
    said.retain(|(_, at)| at.elapsed() < AGAIN_AFTER);
    if said.iter().all(|(earlier, _)| *earlier != fault) {
        output::warn(&fault);
        said.insert(0, (fault, Instant::now()));
        said.truncate(REMEMBERED);
    }
}
