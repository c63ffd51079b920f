//! Turns what a guest handed over into the one value that is judged and sent.

use http::request::Parts;
use http::{HeaderName, Uri};
use paddock_policy::Request;
use url::Url;

use super::headers::is_reserved;
use super::secret::{Secret, bound_for};
use super::{BodyError, MAX_HEADER_BYTES, RequestError};
use crate::Limits;

/// The longest URL, in bytes.
const MAX_URL_BYTES: usize = 16 * 1024;

/// Headers that ask for a reply in pieces or in another coding, where an echoed secret would not
/// be recognised. A server is free to ignore each of them, so clients cope without.
const DISGUISES: [&str; 5] =
    ["accept-charset", "accept-encoding", "if-range", "range", "request-range"];

/// Why the sandbox turns a request down without a ruling.
#[derive(Debug, thiserror::Error)]
pub(super) enum Rejection {
    #[error("the URL is not valid: {0}")]
    Url(#[from] url::ParseError),
    #[error("the URL is longer than 16 KiB; send the data in the body")]
    LongUrl,
    #[error("the URL holds a user name or password; give the plugin a secret instead")]
    Userinfo,
    #[error("CONNECT and TRACE requests are never sent")]
    Method,
    #[error("the headers are larger than 32 KiB; send the data in the body")]
    LargeHeaders,
    #[error("the {0} header is not UTF-8")]
    Header(HeaderName),
    #[error("the body is larger than {0} MiB; raise the plugin's `limits.body_mb`")]
    LargeBody(u32),
    #[error("the plugin did not finish the body")]
    Unfinished,
    #[error("the call has made {0} requests; raise the plugin's `limits.requests`")]
    TooMany(u32),
    #[error("the call holds {0} MiB of unread replies; raise the plugin's `limits.memory_mb`")]
    Unread(u32),
}

impl Rejection {
    pub(super) fn of_body(error: BodyError, limits: &Limits) -> Self {
        match error {
            BodyError::TooLarge => Self::LargeBody(limits.body_mb),
            BodyError::Unfinished => Self::Unfinished,
            BodyError::TooManyRequests => Self::TooMany(limits.requests),
            BodyError::TooManyUnread => Self::Unread(limits.memory_mb),
        }
    }
}

impl From<Rejection> for RequestError {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Url(_) | Rejection::Userinfo => Self::InvalidUrl,
            Rejection::LongUrl => Self::LongUrl,
            Rejection::Method => Self::InvalidMethod,
            Rejection::LargeHeaders => Self::LargeHeaders,
            Rejection::Header(_) | Rejection::Unfinished => Self::Malformed,
            Rejection::LargeBody(_) => Self::LargeBody,
            Rejection::TooMany(_) | Rejection::Unread(_) => Self::OverLimit,
        }
    }
}

/// The request without its body, and without the headers that will not be sent.
pub(super) fn parse(head: &Parts, secrets: &[Secret]) -> Result<Request, Rejection> {
    let method = head.method.as_str().to_ascii_uppercase();
    if matches!(method.as_str(), "CONNECT" | "TRACE" | "TRACK") {
        return Err(Rejection::Method);
    }
    let url = parse_url(&head.uri)?;
    let secrets = bound_for(secrets, &url);
    let dropped = |name: &HeaderName| {
        is_reserved(name)
            || secrets.iter().any(|secret| secret.header == name)
            || (!secrets.is_empty() && DISGUISES.contains(&name.as_str()))
    };
    let mut headers = Vec::new();
    for (name, value) in head.headers.iter().filter(|(name, _)| !dropped(name)) {
        let value =
            str::from_utf8(value.as_bytes()).map_err(|_| Rejection::Header(name.clone()))?;
        headers.push((name.to_string(), value.to_owned()));
    }
    if headers.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>()
        > MAX_HEADER_BYTES
    {
        return Err(Rejection::LargeHeaders);
    }
    // A header map promises no order, and a repeated call must make an equal request.
    headers.sort_by(|(one, _), (other, _)| one.cmp(other));
    Ok(Request { method, url, headers, body: Vec::new() })
}

fn parse_url(uri: &Uri) -> Result<Url, Rejection> {
    if uri.authority().is_some_and(|authority| authority.as_str().contains('@')) {
        return Err(Rejection::Userinfo);
    }
    let url = Url::parse(&uri.to_string())?;
    if url.as_str().len() > MAX_URL_BYTES {
        return Err(Rejection::LongUrl);
    }
    Ok(url)
}

/// Names a request that could not be parsed, briefly and without any password in it.
pub(super) fn describe(head: &Parts) -> String {
    format!("send {:.16} to {:.256}", head.method.as_str(), head.uri.host().unwrap_or_default())
}
