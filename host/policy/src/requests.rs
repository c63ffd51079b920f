//! Requests: which ones a grant covers, and which may leave a private run.

use crate::action::reading;
use crate::http::{HttpGrant, is_method, is_web, origin_of};
use crate::{Basis, Decision, Grants, MissingGrant, Policy, Request, words};

/// Headers whose whole value is common knowledge, and so says nothing about the run.
const FIXED_HEADERS: [(&str, &[&str]); 3] = [
    ("user-agent", &["paddock-fetch"]),
    ("accept", &["*/*", "application/json", "text/html", "text/plain"]),
    ("accept-encoding", &["identity", "gzip"]),
];

impl Policy {
    /// Whether a grant that covers `request` names its host and port literally, so that the host
    /// may be at a private or loopback address.
    ///
    /// A domain needs its port spelled out, as in `https://wiki.corp:443/**`. Otherwise whoever
    /// runs the DNS of a granted site could point it into the operator's network.
    pub fn names_host(&self, plugin: &str, request: &Request) -> bool {
        let literal = || self.grants(plugin).http.iter().filter(|grant| grant.is_literal());
        reading::methods(request)
            .iter()
            .all(|method| literal().any(|grant| grant.covers(method, &request.url)))
    }
}

impl Grants {
    /// Whether an `http` grant names this machine.
    pub fn names_loopback(&self) -> bool {
        self.http.iter().any(HttpGrant::is_loopback)
    }
}

impl MissingGrant {
    /// The grant that would let `request` reach a private or loopback address.
    pub fn for_private_address(request: &Request) -> Self {
        Self::Http(HttpGrant::naming(&reading::methods(request), &request.url, true))
    }
}

impl Grants {
    pub(crate) fn http_refusal(&self, request: &Request) -> Option<Decision> {
        let Request { url, .. } = request;
        let mut methods = reading::methods(request);
        if let Some(problem) = unsendable(request, &methods) {
            return Some(Decision::refused_by_sandbox(format!(
                "{problem}, so no grant can allow it"
            )));
        }
        methods.retain(|method| !self.http.iter().any(|grant| grant.covers(method, url)));
        let method = methods.first()?;
        let mut reason = format!("no grant lets the plugin send {method} to {}", origin_of(url));
        reason += &crate::syntax::excerpt(url.path());
        if *method != request.method {
            reason += ", which the request asks for by a method override";
        } else if reading::is_ambiguous(url.path()) {
            reason += "; servers differ on where that path leads, so it needs the whole origin";
        }
        let grant = MissingGrant::Http(HttpGrant::naming(&methods, url, false));
        Some(Decision::deny(Basis::NotGranted, reason).lacking(grant))
    }

    /// Whether `request` may leave a private run without a rule or a person saying so.
    pub(crate) fn is_safe_when_private(&self, request: &Request, user_words: &[String]) -> bool {
        let own_service = || self.secret_origins.iter().any(|origin| origin.covers(&request.url));
        !request.has_effect()
            && (own_service() || (is_bare_get(request) && words::has_url(user_words, &request.url)))
    }
}

fn unsendable(request: &Request, methods: &[String]) -> Option<&'static str> {
    let url = &request.url;
    if !is_web(url) {
        Some("the URL is not http or https to a plain host name or address")
    } else if !url.username().is_empty() || url.password().is_some() {
        Some("the URL holds a user name or password")
    } else if methods.len() > 2 {
        Some("the request has conflicting method overrides")
    } else if !methods.iter().all(|method| is_method(method)) {
        Some("the method is CONNECT, TRACE or not a word")
    } else {
        None
    }
}

fn is_bare_get(request: &Request) -> bool {
    // Counting each name once also turns away repeats, whose number could carry a message.
    let fixed = FIXED_HEADERS.iter().filter(|(name, values)| {
        request.headers.iter().any(|(sent, value)| sent == name && values.contains(&value.as_str()))
    });
    request.method == "GET" && request.body.is_empty() && fixed.count() == request.headers.len()
}
