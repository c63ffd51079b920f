//! Entries of `http`.

use std::net::IpAddr;
use std::str::FromStr;

use percent_encoding::percent_decode_str;
use url::Url;

use super::origin::{Origin, host_of, is_local, origin_of};
use crate::SyntaxError;
use crate::action::reading::is_ambiguous;
use crate::glob::{Glob, Reach, Segment};
use crate::syntax::written_as_text;

/// A method and a URL pattern, such as `GET https://*.example.com/api/**`.
///
/// The method may be `*`. The host may be `*` for any public host, or start with `*.` for any
/// name below a domain. In the path, `*` stays within a segment and `**` is any number of them.
/// With no path at all, the whole origin is granted. Queries are left to rules.
#[derive(Clone, Debug)]
pub struct HttpGrant {
    text: String,
    /// `None` for any.
    method: Option<String>,
    origin: Origin,
    hosts: Hosts,
    path: Glob,
}

/// Which hosts the grant's origin stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Hosts {
    /// That one, wherever it is.
    Literal,
    /// That one, at a public address.
    Named,
    Subdomains,
    Any,
}

written_as_text!(HttpGrant);

impl FromStr for HttpGrant {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        Self::parse(text).map_err(|problem| SyntaxError::new(text, "an HTTP grant", &problem))
    }
}

impl HttpGrant {
    fn parse(text: &str) -> Result<Self, String> {
        let [method, url] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err("write one method and one URL, as in `GET https://example.com/**`".into());
        };
        let method = (method != "*").then(|| method.to_ascii_uppercase());
        if !method.as_deref().is_none_or(is_method) {
            return Err("the method must be `*` or one word other than CONNECT and TRACE".into());
        }
        if url.contains(['?', '#']) {
            return Err("a grant has no query; test `request.query` in a rule instead".into());
        }
        let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
        let (authority, path) = rest.split_once('/').unwrap_or((rest, "**"));
        let (origin, hosts) = parse_origin(scheme, authority)?;
        Ok(Self { text: text.to_owned(), method, origin, hosts, path: parse_path(path)? })
    }

    pub(crate) fn covers(&self, method: &str, url: &Url) -> bool {
        self.method.as_deref().is_none_or(|granted| granted == method)
            && self.origin.has_scheme_and_port_of(url)
            && self.covers_host(url)
            && (self.path.is_everything() || self.covers_path(url.path()))
    }

    pub(crate) fn is_literal(&self) -> bool {
        self.hosts == Hosts::Literal
    }

    pub(crate) fn is_loopback(&self) -> bool {
        let host = self.origin.host();
        host == "localhost"
            || host.trim_matches(['[', ']']).parse().is_ok_and(|it: IpAddr| it.is_loopback())
    }

    fn covers_host(&self, url: &Url) -> bool {
        let (host, granted) = (host_of(url), self.origin.host());
        match self.hosts {
            Hosts::Literal | Hosts::Named => host == granted,
            _ if is_local(url) => false,
            Hosts::Subdomains => host.strip_suffix(granted).is_some_and(|sub| sub.ends_with('.')),
            Hosts::Any => true,
        }
    }

    fn covers_path(&self, path: &str) -> bool {
        let decoded = percent_decode_str(path).decode_utf8_lossy();
        !is_ambiguous(path)
            && self.path.reach(decoded.split('/').skip(1), |_| false) == Reach::Matched
    }

    /// The text of the narrowest grant that covers each of `methods` at `url`.
    pub(crate) fn naming(methods: &[String], url: &Url, spell_port: bool) -> String {
        let method = if let [only] = methods { only } else { "*" };
        let port = match url.port_or_known_default() {
            Some(port) if spell_port && url.port().is_none() => format!(":{port}"),
            _ => String::new(),
        };
        let path = url.path();
        let path = if is_ambiguous(path) { "/**".to_owned() } else { path.replace('*', "%2A") };
        format!("{method} {}{port}{path}", origin_of(url))
    }
}

/// Whether a request may have this method at all.
pub(crate) fn is_method(method: &str) -> bool {
    (1..=32).contains(&method.len())
        && method.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'-')
        && !matches!(method, "CONNECT" | "TRACE")
}

fn parse_origin(scheme: &str, authority: &str) -> Result<(Origin, Hosts), String> {
    let (authority, wildcard) = match authority.strip_prefix('*') {
        Some(port) if port.is_empty() || port.starts_with(':') => {
            (format!("any{port}"), Some(Hosts::Any))
        }
        Some(domain) if domain.starts_with('.') => {
            (domain[1..].to_owned(), Some(Hosts::Subdomains))
        }
        _ => (authority.to_owned(), None),
    };
    if authority.contains('*') {
        return Err(
            "a `*` can only be the whole host or its first label, and never the port".into()
        );
    }
    let origin = Origin::parse(&format!("{scheme}://{authority}"))?;
    let has_port = authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    match wildcard {
        Some(_) if !origin.is_looked_up() => Err("`*.` must be followed by a public domain".into()),
        Some(hosts) => Ok((origin, hosts)),
        None if origin.is_looked_up() && !has_port => Ok((origin, Hosts::Named)),
        None => Ok((origin, Hosts::Literal)),
    }
}

fn parse_path(path: &str) -> Result<Glob, &'static str> {
    if is_ambiguous(path) {
        return Err("its path has dot segments or encoded separators; grant a folder above them \
                    or the whole origin");
    }
    let decode = |text| percent_decode_str(text).decode_utf8_lossy();
    let segment = |text| match text {
        "**" => Ok(Segment::AnyDepth),
        // Some servers cut a segment at `;`, which would make `*.json` match `secret;.json`.
        "*" => Segment::wildcard("[^;].*"),
        _ if str::contains(text, "**") => Err(Segment::LONE_STARS),
        _ if str::contains(text, '*') => {
            let parts: Vec<_> = text.split('*').map(|part| regex::escape(&decode(part))).collect();
            Segment::wildcard(&parts.join("[^;]*"))
        }
        _ => Ok(Segment::Literal(decode(text).into_owned())),
    };
    Glob::new(path.split('/').map(segment).collect::<Result<_, _>>()?)
}
