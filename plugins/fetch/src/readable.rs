//! From a reply's body to text that a model can read.

use encoding_rs::{Encoding, UTF_8};
use mime::Mime;

/// How much of a page is read. A parsed tag takes over a kilobyte, and a call has 128 MiB.
const MAX_TAGS: usize = 40_000;
const MAX_BYTES: usize = 4 << 20;
/// Wide enough to keep a paragraph on one line.
const WIDTH: usize = 10_000;

pub(crate) fn text(content_type: Option<&str>, body: &[u8]) -> Result<String, String> {
    let mime =
        content_type.and_then(|it| it.parse().ok()).unwrap_or(mime::APPLICATION_OCTET_STREAM);
    let charset = mime.get_param(mime::CHARSET);
    let encoding = charset.and_then(|it| Encoding::for_label(it.as_str().as_bytes()));
    let (text, _, malformed) = encoding.unwrap_or(UTF_8).decode(body);

    // Servers give much text another type, so only the content shows that something is binary.
    if text.contains('\0') || (malformed && mime.type_() != mime::TEXT) {
        return Err(format!(
            "it is binary ({}, {} bytes), not text",
            mime.essence_str(),
            body.len()
        ));
    }
    let mut text = if is_html(&mime) { render(&text)? } else { text.into_owned() };
    if malformed {
        text += "\n[Some characters are lost: the server did not name the right charset.]";
    }
    Ok(text)
}

fn is_html(mime: &Mime) -> bool {
    matches!(mime.essence_str(), "text/html" | "application/xhtml+xml")
}

fn render(html: &str) -> Result<String, String> {
    let end = html.match_indices('<').nth(MAX_TAGS).map_or(html.len(), |(at, _)| at);
    let kept = &html[..html.floor_char_boundary(end.min(MAX_BYTES))];
    // Raw mode lists the cells of a table, where drawing it would spend tokens on padding.
    let mut text = html2text::config::plain()
        .raw_mode(true)
        .allow_width_overflow()
        .string_from_read(kept.as_bytes(), WIDTH)
        .map_err(|error| format!("its HTML cannot be shown as text: {error}"))?;
    if kept.len() < html.len() {
        text += "\n[The page is too long. This is only its start.]";
    }
    Ok(text)
}
