//! The headers that a guest may not set.

use http::HeaderName;
use wasmtime_wasi_http::DEFAULT_FORBIDDEN_HEADERS;

/// Headers that frame a message, which is the host's job.
const FRAMING: [&str; 4] = ["content-length", "expect", "te", "trailer"];

/// Headers with which a server would act on another method, host or path than the one judged.
const OVERRIDES: [&str; 8] = [
    "forwarded",
    "x-forwarded-host",
    "x-host",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];

/// Whether only the host may set this header.
pub(super) fn is_reserved(name: &HeaderName) -> bool {
    // CGI and its heirs read `_` as `-`.
    let spelled = name.as_str().replace('_', "-");
    let forbidden = DEFAULT_FORBIDDEN_HEADERS.iter().any(|name| name == spelled.as_str());
    forbidden || FRAMING.iter().chain(&OVERRIDES).any(|name| *name == spelled)
}
