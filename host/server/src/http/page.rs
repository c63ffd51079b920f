//! The web page. Its files hold no data, so they need no token.

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::routing::get;

use super::app::App;

/// Nothing from elsewhere, nothing inline, and no way to turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../assets/page/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embed![
    "index.html",
    "icon.svg",
    "inbox/decision.js",
    "inbox/diff.js",
    "inbox/entry.js",
    "inbox/exhibit.js",
    "inbox/inbox.js",
    "lib/api.js",
    "lib/dom.js",
    "lib/format.js",
    "lib/icons.js",
    "lib/json.js",
    "lib/live.js",
    "lib/parts.js",
    "lib/token.js",
    "lib/visible.js",
    "main.js",
    "overview.js",
    "plugins.js",
    "runs/call.js",
    "runs/chart.js",
    "runs/list.js",
    "runs/request.js",
    "runs/run.js",
    "runs/start.js",
    "runs/step.js",
    "runs/tree.js",
    "shell.js",
    "sign-in.js",
    "style/base.css",
    "style/inbox.css",
    "style/parts.css",
    "style/reports.css",
    "style/runs.css",
    "style/shell.css",
];

pub(super) fn routes() -> Router<App> {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let (path, kind) = match name.rsplit('.').next() {
            Some("html") => ("/".to_owned(), "text/html; charset=utf-8"),
            Some("css") => (format!("/assets/{name}"), "text/css; charset=utf-8"),
            Some("svg") => (format!("/assets/{name}"), "image/svg+xml"),
            _ => (format!("/assets/{name}"), "text/javascript; charset=utf-8"),
        };
        let headers = [(CONTENT_TYPE, kind), (CONTENT_SECURITY_POLICY, POLICY)];
        router.route(&path, get(async move || (headers, text)))
    })
}
