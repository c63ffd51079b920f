//! What becomes of a request.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::json;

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

/// The first byte of a stored [`Response`]. A line of JSON follows, and then the body.
const FORMAT: u8 = 1;

#[derive(Deserialize)]
struct Head {
    status: u16,
    headers: Vec<(String, String)>,
    with_secret: bool,
}

impl Response {
    /// The form in which a reply is recorded, so that it can be replayed.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { status, headers, body, with_secret } = self;
        let head = json!({ "status": status, "headers": headers, "with_secret": with_secret });
        [&[FORMAT], head.to_string().as_bytes(), b"\n", body].concat()
    }

    /// Reads what [`Response::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let rest = match bytes {
            [FORMAT, rest @ ..] => rest,
            [format, ..] if *format > FORMAT => return Err(DecodeError::Newer(*format)),
            _ => return Err(DecodeError::Damaged),
        };
        let mut parts = rest.splitn(2, |&byte| byte == b'\n');
        let (head, body) = parts.next().zip(parts.next()).ok_or(DecodeError::Damaged)?;
        let Head { status, headers, with_secret } =
            serde_json::from_slice(head).map_err(|_| DecodeError::Damaged)?;
        Ok(Self { status, headers, body: Bytes::copy_from_slice(body), with_secret })
    }
}

/// Why a recorded reply cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// A later version wrote it.
    #[error("a newer Paddock recorded this reply (format {0}); upgrade to read it")]
    Newer(u8),
    /// It is not a recorded reply.
    #[error("the recorded reply is damaged; start the run again")]
    Damaged,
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
    /// The server answered, but the body broke off, passed the limit or could not be decompressed.
    #[error("{0}")]
    BadBody(String),
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORED: &[u8] =
        b"\x01{\"status\":201,\"headers\":[[\"a\",\"b\\n\"]],\"with_secret\":true}\n\xff\n\0";

    #[test]
    fn the_stored_form_stays_as_it_is() {
        let response = Response {
            status: 201,
            headers: vec![("a".into(), "b\n".into())],
            body: Bytes::from_static(b"\xff\n\0"),
            with_secret: true,
        };
        assert_eq!(response.to_bytes(), STORED);
        assert_eq!(Response::from_bytes(STORED), Ok(response));
    }

    #[test]
    fn a_newer_or_damaged_record_is_refused() {
        assert_eq!(Response::from_bytes(b"\x02{}\n"), Err(DecodeError::Newer(2)));
        for damaged in [b"", &STORED[..20], b"\x01{}\n", b"\0"] {
            assert_eq!(Response::from_bytes(damaged), Err(DecodeError::Damaged));
        }
    }
}
