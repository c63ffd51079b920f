//! The one form of every refusal.

use std::fmt::Display;
use std::time::Duration;

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use paddock_agent::StoreError;
use paddock_harness::Error;
use paddock_harness::error::is_usage;
use serde::Serialize;
use utoipa::ToSchema;

/// Why a request was not carried out.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Error)]
pub(crate) struct ApiError {
    code: Code,
    /// The cause and the cure, for a person.
    message: String,
    #[serde(skip)]
    retry_after: Option<Duration>,
    #[serde(skip)]
    cause: Option<Cause>,
}

/// What lies behind an error. It may name hosts and paths, so it goes to the log and not to the client.
#[derive(Clone, Debug)]
pub(super) struct Cause(pub String);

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
        Self { code, message: message.to_string(), retry_after: None, cause: None }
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

    pub(crate) fn caused_by(self, cause: impl Display) -> Self {
        Self { cause: Some(Cause(format!("{cause:#}"))), ..self }
    }

    pub(crate) fn internal(cause: impl Display) -> Self {
        Self::new(Code::Internal, "the server failed; its log has the cause").caused_by(cause)
    }

    pub(crate) fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }
}

impl IntoResponse for ApiError {
    fn into_response(mut self) -> Response {
        let (code, wait, cause) = (self.code, self.retry_after, self.cause.take());
        let mut response = (code.status(), Json(ErrorBody { error: self })).into_response();
        if let Some(cause) = cause {
            response.extensions_mut().insert(cause);
        }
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

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        let refusal = match &error {
            StoreError::Damaged { run, .. } => {
                Self::conflict(format!("the record of run {run} is damaged; see the server's log"))
            }
            _ => Self::unavailable("the store cannot be used; try again, or see the server's log"),
        };
        refusal.caused_by(error)
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => Self::invalid(message),
            Error::NotFound(message) => Self::not_found(message),
            Error::Store(error) => error.into(),
            other => Self::internal(other),
        }
    }
}

impl From<anyhow::Error> for ApiError {
    fn from(error: anyhow::Error) -> Self {
        match error.downcast::<StoreError>() {
            Ok(error) => error.into(),
            Err(error) if is_usage(&error) => Self::invalid(format!("{error:#}")),
            Err(error) => Self::internal(error),
        }
    }
}
