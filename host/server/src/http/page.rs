//! The web page. Its files hold no data, so they need no token.

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::routing::get;
use rust_embed::Embed;

use super::app::App;

/// Nothing from elsewhere, nothing inline, and no way to turn a string into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// Cargo watches these files but not their folder, so a new file alone causes no rebuild. It is
/// embedded along with the edit that imports or links it.
#[derive(Embed)]
#[folder = "assets/page"]
struct Files;

pub(super) fn routes() -> Router<App> {
    let mut router = Router::new();
    for name in Files::iter() {
        let (Some(kind), Some(file)) = (content_type(&name), Files::get(&name)) else { continue };
        let path = if name == "index.html" { "/".to_owned() } else { format!("/assets/{name}") };
        let headers = [(CONTENT_TYPE, kind), (CONTENT_SECURITY_POLICY, POLICY)];
        router = router.route(&path, get((headers, file.data)));
    }
    router
}

/// `None` for what only the type checker and the linter read, which is not served.
fn content_type(name: &str) -> Option<&'static str> {
    match name.rsplit_once('.')?.1 {
        "html" => Some("text/html; charset=utf-8"),
        "css" => Some("text/css; charset=utf-8"),
        "js" => Some("text/javascript; charset=utf-8"),
        "svg" => Some("image/svg+xml"),
        _ => None,
    }
}
