//! The ways in which a server might understand one request. Each of them is judged.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::bytes::Regex;
use serde_json::value::RawValue;

use crate::Request;

/// How many layers of percent-encoding a chain of proxies is assumed to take off.
const DECODINGS: usize = 4;

/// A part of a multipart form that is named `_method`, up to the first line of its value.
static METHOD_PART: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?is-u);\s*name\s*=\s*["']?[ \[]*[_.]method\b.*?\n\r?\n([^\r\n]*)"#).ok()
});

/// The request's method, then each other that it asks the server to use in its place.
/// Stops at three, since a request with that many is refused.
pub(crate) fn methods(request: &Request) -> Vec<String> {
    const HEADERS: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];
    // Gateways in the style of CGI do not tell `_` from `-`.
    let is_override =
        |name: &str| name.starts_with('x') && HEADERS.contains(&name.replace('_', "-").as_str());
    let headers = request.headers.iter().filter(|(name, _)| is_override(name));
    let headers = headers.map(|(_, value)| value.clone());
    let query = in_form(request.url.query().unwrap_or_default().as_bytes());
    let mut methods = vec![request.method.clone()];
    for named in headers.chain(query).chain(in_body(request)) {
        let method = named.trim().to_ascii_uppercase();
        if methods.len() < 3 && !method.is_empty() && !methods.contains(&method) {
            methods.push(method);
        }
    }
    methods
}

/// The `_method` fields of a POST, which Rails, Laravel and their kind obey.
fn in_body(request: &Request) -> Vec<String> {
    let Request { method, headers, body, .. } = request;
    let mut named = Vec::new();
    if method != "POST" {
        return named;
    }
    let types = headers.iter().filter(|(name, _)| name == "content-type");
    let types = types.map(|(_, value)| value.to_ascii_lowercase()).collect::<String>();
    if types.trim().is_empty() || types.contains("urlencoded") {
        named.extend(in_form(body));
    }
    if types.contains("multipart") {
        let parts = METHOD_PART.iter().flat_map(|part| part.captures_iter(body));
        named.extend(parts.map(|part| String::from_utf8_lossy(&part[1]).into_owned()));
    }
    if types.contains("json") {
        named.extend(in_json(&String::from_utf8_lossy(body)));
    }
    named
}

/// The other values stay unread, since servers take numbers and depths that we would refuse.
fn in_json(json: &str) -> Option<String> {
    let fields: BTreeMap<String, &RawValue> =
        serde_json::from_str(json.trim_start_matches('\u{feff}')).ok()?;
    serde_json::from_str(fields.get("_method")?.get()).ok()
}

fn in_form(form: &[u8]) -> impl Iterator<Item = String> {
    // PHP ends a name at NUL, trims it and reads `.` as `_`. Rack drops brackets around it.
    let is_method = |name: &str| {
        let name = name.split('\0').next().unwrap_or_default();
        matches!(name.trim_matches([' ', '[', ']']), "_method" | ".method")
    };
    let fields = url::form_urlencoded::parse(form);
    fields.filter(move |(name, _)| is_method(name)).map(|(_, value)| value.into_owned())
}

/// The path as the most lenient server would read it, then as a strict one would, if that differs.
pub(crate) fn paths(path: &str) -> Vec<String> {
    let strict = percent_decode_str(path).decode_utf8_lossy().into_owned();
    let mut paths = vec![lenient(path), strict];
    paths.dedup();
    paths
}

/// Whether servers differ on which folder `path` lies in.
pub(crate) fn is_ambiguous(path: &str) -> bool {
    path.split('/').any(|segment| {
        let decoded = decode_fully(segment);
        let name = without_parameters(&decoded);
        decoded.contains(|c: char| matches!(c, '/' | '\\' | '\u{fffd}') || c.is_control())
            || (name.contains('.') && name.trim_matches(['.', ' ']).is_empty())
            || decoded.matches('.').count() != segment.matches('.').count()
            || percent_decode_str(&decoded).ne(decoded.bytes())
    })
}

/// Decoded, with `\` as `/`, and without `;parameters`, empty segments or dot segments.
fn lenient(path: &str) -> String {
    let decoded = decode_fully(path);
    let mut names = Vec::new();
    for name in decoded.split(['/', '\\']).map(without_parameters) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    if path.ends_with('/') {
        names.push("");
    }
    format!("/{}", names.join("/"))
}

fn without_parameters(segment: &str) -> &str {
    segment.split_once(';').map_or(segment, |(name, _)| name)
}

fn decode_fully(text: &str) -> String {
    let mut text = text.to_owned();
    for _ in 0..DECODINGS {
        if !text.contains('%') {
            break;
        }
        text = percent_decode_str(&text).decode_utf8_lossy().into_owned();
    }
    text
}
