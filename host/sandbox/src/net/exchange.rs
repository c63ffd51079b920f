//! A whole request in, a whole reply out.

use async_trait::async_trait;
use http::request::Parts;
use serde::{Deserialize, Serialize};
use wasmtime_wasi_http::{Error as GuestError, RequestOptions};

use super::{Response, SendError};

/// Where a call's requests go, one at a time: past its guard, or from a worker to the host.
#[async_trait]
pub(crate) trait Exchange: Send + Sync {
    /// `None` once the call is halted.
    async fn exchange(
        &self,
        head: Parts,
        body: Result<Vec<u8>, BodyError>,
        options: RequestOptions,
    ) -> Option<Result<Response, RequestError>>;
}

/// Why a request has no body to judge. Its refusal still goes on record.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum BodyError {
    TooLarge,
    Unfinished,
    TooManyRequests,
    TooManyUnread,
}

/// What a guest is told in place of a reply.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum RequestError {
    InvalidUrl,
    LongUrl,
    InvalidMethod,
    LargeHeaders,
    LargeBody,
    Malformed,
    OverLimit,
    Denied,
    Failed(SendError),
}

impl From<RequestError> for GuestError {
    fn from(error: RequestError) -> Self {
        match error {
            RequestError::InvalidUrl => Self::HttpRequestUriInvalid,
            RequestError::LongUrl => Self::HttpRequestUriTooLong,
            RequestError::InvalidMethod => Self::HttpRequestMethodInvalid,
            RequestError::LargeHeaders => Self::HttpRequestHeaderSectionSize(None),
            RequestError::LargeBody => Self::HttpRequestBodySize(None),
            RequestError::Malformed => Self::HttpProtocolError,
            RequestError::OverLimit => Self::ConnectionLimitReached,
            RequestError::Denied => Self::HttpRequestDenied,
            RequestError::Failed(SendError::Forbidden(_)) => Self::DestinationIpProhibited,
            // The one code that carries words, which the model can act on.
            RequestError::Failed(other) => Self::InternalError(Some(other.to_string())),
        }
    }
}
