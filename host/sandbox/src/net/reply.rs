//! What becomes of a request.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

/// A whole reply, with every secret already scrubbed from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// Headers, with lower-case names.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Bytes,
    /// Whether the host added a secret to the request.
    pub with_secret: bool,
}

/// Why a request has no reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SendError {
    /// The sandbox would not dial that address. Nothing left.
    #[error("{0}")]
    Forbidden(String),
    /// No connection could be made. Nothing left, and another try may work.
    #[error("{0}")]
    NotSent(String),
    /// The request may have arrived, and no status came back.
    #[error("{0}")]
    NoReply(String),
    /// The server answered, but the body broke off or passed the limit.
    #[error("{0}")]
    BadBody(String),
}
