//! From a reply's body to text that a model can read.

use encoding_rs::UTF_8;
use paddock_sdk::documents;
use url::Url;

use crate::charset;
use crate::html::{self, Navigation, Syntax};

/// The whole text of a reply.
pub(crate) struct Text {
    pub body: String,
    pub kind: Kind,
}

pub(crate) enum Kind {
    /// Markdown that was made from a page or a document.
    Converted {
        title: Option<String>,
    },
    Json,
    Plain,
}

pub(crate) fn text(
    url: &Url,
    content_type: Option<&str>,
    body: &[u8],
    navigation: Navigation,
) -> Result<Text, String> {
    if documents::is_document(body) {
        return Ok(Text { body: documents::text(body)?, kind: Kind::Converted { title: None } });
    }
    let content_type = content_type.unwrap_or_default();
    let media_type = media_type(content_type);
    let syntax = html_syntax(&media_type, body);
    let encoding = charset::of_header(content_type)
        .or_else(|| syntax.and_then(|_| charset::of_meta(body)))
        .or_else(|| charset::of_xml_declaration(body));
    let (text, _, malformed) = encoding.unwrap_or(UTF_8).decode(body);

    // Servers give much text another type, so only the content shows that something is binary.
    let binary = match syntax {
        Some(_) => malformed && text.contains('\0'),
        None => text.contains('\0') || (malformed && !media_type.starts_with("text/")),
    };
    if binary {
        return Err(format!("it is binary ({media_type}, {} bytes), not text", body.len()));
    }
    let mut text = match syntax {
        Some(syntax) => {
            let page = html::read(&text, syntax, url, navigation)?;
            Text { body: page.markdown, kind: Kind::Converted { title: page.title } }
        }
        None if media_type.ends_with("json") => Text { body: text.into(), kind: Kind::Json },
        None => Text { body: text.into(), kind: Kind::Plain },
    };
    if malformed {
        text.body += "\n[Some characters are lost: the server did not name the right charset.]";
    }
    Ok(text)
}

const UNKNOWN: &str = "application/octet-stream";

fn media_type(content_type: &str) -> String {
    let named = content_type.split([';', ',']).next().filter(|name| name.contains('/'));
    named.unwrap_or(UNKNOWN).trim().to_ascii_lowercase()
}

/// `None` for a body that is no page.
fn html_syntax(media_type: &str, body: &[u8]) -> Option<Syntax> {
    let start = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body).trim_ascii_start();
    let opens = |tag: &str| {
        start.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()))
    };
    match media_type {
        "application/xhtml+xml" => Some(Syntax::Xhtml),
        "text/html" if opens("<?xml") => Some(Syntax::Xhtml),
        // Many APIs leave their framework's default type on JSON.
        "text/html" if is_json(start) => None,
        "text/html" => Some(Syntax::Html),
        UNKNOWN if ["<!doctype html", "<html", "<head", "<body"].into_iter().any(opens) => {
            Some(Syntax::Html)
        }
        _ => None,
    }
}

fn is_json(body: &[u8]) -> bool {
    matches!(body, [b'{' | b'[', ..])
        && serde_json::from_slice::<serde::de::IgnoredAny>(body).is_ok()
}
