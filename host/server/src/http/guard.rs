//! Keeps other sites' pages from reaching the server through a browser.
//!
//! No request is authorised by a cookie, so these are a second line behind the token.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;
use url::Host;

use super::app::App;
use super::error::ApiError;

const SECURITY_HEADERS: [(&str, &str); 7] = [
    ("cache-control", "no-store"),
    ("content-security-policy", "default-src 'none'; frame-ancestors 'none'"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

/// The server's own address on a request's connection.
#[derive(Clone, Copy)]
pub(super) struct ReachedAt(pub IpAddr);

/// Adds each security header that the handler has not set itself.
pub(super) async fn add_headers(mut response: Response) -> Response {
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Refuses a request for a name that is not ours, or from a page that is not.
pub(super) async fn refuse_foreign(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let is_listed = |host: &Host| app.setting(|serve| serve.names(host));
    let authority = header(&request, HOST.as_str()).unwrap_or_default();
    let Some(host) = host_of(authority) else {
        return Err(ApiError::invalid("the Host header is missing or malformed; send one"));
    };
    if !(is_own(&host, request.extensions().get()) || is_listed(&host)) {
        return Err(ApiError::forbidden(format!(
            "this server does not answer to the name {host}; if it should, add it to `serve.hosts`"
        )));
    }
    // A proxy may have put its own name for this server in `Host`.
    let is_our_origin = |origin: &str| {
        origin.split_once("://").is_some_and(|(_, from)| {
            from.eq_ignore_ascii_case(authority) || host_of(from).as_ref().is_some_and(is_listed)
        })
    };
    let is_ours = header(&request, ORIGIN.as_str()).is_none_or(is_our_origin)
        && header(&request, "sec-fetch-site").is_none_or(|it| matches!(it, "same-origin" | "none"));
    if !(is_ours || follows_link_to_page(&request)) {
        return Err(ApiError::forbidden(
            "a page of another site made this request; call the API from a server, or put the \
             name of a proxy in `serve.hosts`",
        ));
    }
    Ok(next.run(request).await)
}

/// A value that is not text reads as empty, and so matches nothing.
fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

fn host_of(authority: &str) -> Option<Host> {
    let authority: Authority = authority.parse().ok().filter(|_| !authority.contains('@'))?;
    Host::parse(authority.host()).ok()
}

/// Whether `host` means this server whatever DNS says.
fn is_own(host: &Host, reached: Option<&ReachedAt>) -> bool {
    let address = match host {
        Host::Domain(name) => return name == "localhost",
        Host::Ipv4(address) => IpAddr::from(*address),
        Host::Ipv6(address) => address.to_canonical(),
    };
    address.is_loopback() || reached.is_some_and(|at| at.0.to_canonical() == address)
}

fn follows_link_to_page(request: &Request) -> bool {
    request.method() == Method::GET
        && request.uri().path() == "/"
        && header(request, "sec-fetch-dest") == Some("document")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_and_the_address_that_was_reached_are_our_own() {
        let reached = ReachedAt("::ffff:192.0.2.7".parse().unwrap());
        let is_ours = |name| host_of(name).is_some_and(|host| is_own(&host, Some(&reached)));
        for name in ["localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:8420", "192.0.2.7:8420"] {
            assert!(is_ours(name), "{name}");
        }
        for name in ["", "192.0.2.8", "localhost.example", "127.0.0.1.example", "a@localhost"] {
            assert!(!is_ours(name), "{name}");
        }
    }
}
