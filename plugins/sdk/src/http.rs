//! Blocking HTTP through the host, which judges each request and follows no redirect.
//!
//! ```no_run
//! use paddock_sdk::http;
//!
//! let url = format!("https://shop.example/api/orders?id={}", http::encode("A 1"));
//! let order: serde_json::Value = http::get(&url)?.error_for_status()?.json()?;
//! # Ok::<(), http::Error>(())
//! ```

use std::borrow::Cow;
use std::fmt;
use std::io::Write;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasip2::http::outgoing_handler;
pub use wasip2::http::types::ErrorCode;
use wasip2::http::types::{
    Fields, FutureIncomingResponse, IncomingResponse, Method, OutgoingBody, OutgoingRequest,
    Scheme, http_error_code,
};
use wasip2::io::streams::StreamError;

/// Sends a GET with no headers.
pub fn get(url: &str) -> Result<Response, Error> {
    Request::new("GET", url)?.send()
}

/// Escapes text for use as a query value or one segment of a path.
pub fn encode(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// A request that has not been sent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Request {
    method: String,
    scheme: String,
    authority: String,
    path: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Vec<u8>,
}

impl Request {
    /// A request for an absolute URL whose parts are already [encoded](encode).
    pub fn new(method: &str, url: &str) -> Result<Self, Error> {
        let sent = url.split_once('#').map_or(url, |(sent, _fragment)| sent);
        let (scheme, rest) = sent.split_once("://").ok_or(Error::Invalid("URL"))?;
        let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
        let path = format!("/{}", path.strip_prefix('/').unwrap_or(path));
        Ok(Self::from_parts(method, scheme, authority, &path))
    }

    /// A request whose authority and path (with its query) go to the host exactly as given.
    pub fn from_parts(method: &str, scheme: &str, authority: &str, path: &str) -> Self {
        Self {
            method: method.into(),
            scheme: scheme.to_ascii_lowercase(),
            authority: authority.into(),
            path: path.into(),
            headers: Vec::new(),
            body: Vec::new(),
        }
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }

    /// Sets a JSON body and its content type.
    pub fn json(self, body: &impl Serialize) -> Result<Self, Error> {
        let body = serde_json::to_vec(body).map_err(Error::Json)?;
        Ok(self.header("content-type", "application/json").body(body))
    }

    /// Sends the request and reads the whole reply, whatever its status.
    pub fn send(self) -> Result<Response, Error> {
        self.start()?.wait()
    }

    /// Sends the request without waiting for its reply, so that several can be under way.
    pub fn start(self) -> Result<Pending, Error> {
        let request = self.head()?;
        let body = request.body().expect("a new request has its body");
        let reply = outgoing_handler::handle(request, None).map_err(Error::Host)?;
        // When the host stops reading the body, the reply says why.
        let _ = write_body(body, &self.body);
        Ok(Pending(reply))
    }

    fn head(&self) -> Result<OutgoingRequest, Error> {
        let headers = Fields::from_list(&self.headers).map_err(|_| Error::Invalid("header"))?;
        let request = OutgoingRequest::new(headers);
        let scheme = match self.scheme.as_str() {
            "http" => Scheme::Http,
            "https" => Scheme::Https,
            other => Scheme::Other(other.into()),
        };
        request.set_method(&method(&self.method)).map_err(|()| Error::Invalid("method"))?;
        request
            .set_scheme(Some(&scheme))
            .and_then(|()| request.set_authority(Some(&self.authority)))
            .and_then(|()| request.set_path_with_query(Some(&self.path)))
            .map_err(|()| Error::Invalid("URL"))?;
        Ok(request)
    }
}

fn method(name: &str) -> Method {
    match name {
        "GET" => Method::Get,
        "HEAD" => Method::Head,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "PATCH" => Method::Patch,
        "DELETE" => Method::Delete,
        other => Method::Other(other.into()),
    }
}

fn write_body(body: OutgoingBody, bytes: &[u8]) -> Option<()> {
    if !bytes.is_empty() {
        let mut stream = body.write().ok()?;
        stream.write_all(bytes).ok()?;
        stream.blocking_flush().ok()?;
    }
    OutgoingBody::finish(body, None).ok()
}

/// A request that is under way.
#[derive(Debug)]
#[must_use = "dropping a request may cancel it"]
pub struct Pending(FutureIncomingResponse);

impl Pending {
    /// Waits for the whole reply.
    pub fn wait(self) -> Result<Response, Error> {
        self.0.subscribe().block();
        let reply = self.0.get().and_then(Result::ok).expect("a ready reply is taken once");
        let reply = reply.map_err(Error::Host)?;
        let headers = reply.headers().entries().into_iter();
        let headers =
            headers.map(|(name, value)| (name, String::from_utf8_lossy(&value).into())).collect();
        Ok(Response { status: reply.status(), headers, body: read_body(&reply)? })
    }
}

fn read_body(reply: &IncomingResponse) -> Result<Vec<u8>, Error> {
    let body = reply.consume().expect("a body is consumed once");
    let stream = body.stream().expect("a body is read once");
    let mut bytes = Vec::new();
    loop {
        match stream.blocking_read(64 * 1024) {
            Ok(chunk) => bytes.extend(chunk),
            Err(StreamError::Closed) => return Ok(bytes),
            Err(StreamError::LastOperationFailed(error)) => {
                let code = http_error_code(&error).unwrap_or(ErrorCode::HttpResponseIncomplete);
                return Err(Error::Host(code));
            }
        }
    }
}

/// A whole reply.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// The body.
    pub body: Vec<u8>,
}

impl Response {
    /// The first header of this name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let (_, value) = self.headers.iter().find(|(it, _)| it.eq_ignore_ascii_case(name))?;
        Some(value)
    }

    /// Makes any status but 2xx an error.
    pub fn error_for_status(self) -> Result<Self, Error> {
        match self.status {
            200..300 => Ok(self),
            status => Err(Error::Status(status)),
        }
    }

    /// The body as UTF-8, with invalid bytes replaced.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// The body parsed as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(Error::Json)
    }
}

/// Why there is no usable reply.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// This part of the request is malformed or not the plugin's to set. Nothing was sent.
    Invalid(&'static str),
    /// The host refused the request, or could not complete it.
    Host(ErrorCode),
    /// The server answered with this status.
    Status(u16),
    /// A body does not fit its type.
    Json(serde_json::Error),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(part) => write!(f, "the request has an invalid {part}"),
            Self::Status(status) => write!(f, "the server answered with status {status}"),
            Self::Json(error) => write!(f, "unexpected JSON: {error}"),
            Self::Host(code) => match code {
                ErrorCode::HttpRequestDenied => f.write_str("the request is not allowed"),
                ErrorCode::DestinationIpProhibited => f.write_str("that address is not allowed"),
                ErrorCode::HttpResponseBodySize(_) => f.write_str("the reply is too large"),
                ErrorCode::InternalError(Some(reason)) => f.write_str(reason),
                other => write!(f, "the request failed: {other:?}"),
            },
        }
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_split_where_its_authority_ends() {
        for (url, authority, path) in [
            ("https://a.example", "a.example", "/"),
            ("HTTPS://a.example?q=/b", "a.example", "/?q=/b"),
            ("https://[::1]:8//b?c#d", "[::1]:8", "//b?c"),
            ("https://a.example#/b", "a.example", "/"),
        ] {
            let expected = Request::from_parts("GET", "https", authority, path);
            assert_eq!(Request::new("GET", url).unwrap(), expected);
        }
        assert!(matches!(Request::new("GET", "a.example/b"), Err(Error::Invalid("URL"))));
    }

    #[test]
    fn an_encoded_value_cannot_add_to_the_query() {
        assert_eq!(encode("São P&a=b#/-"), "S%C3%A3o%20P%26a%3Db%23%2F-");
    }
}
