//! The character set that a reply declares. A BOM, which overrides it, is left to the decoder.

use encoding_rs::Encoding;

use crate::html;

/// How far into a page a declaration is looked for. Long styles often come before it.
const SEARCHED_BYTES: usize = 128 * 1024;

/// The `charset` parameter of a `Content-Type`.
pub(crate) fn of_header(content_type: &str) -> Option<&'static Encoding> {
    let mut parameters = content_type.split([';', ',']).filter_map(|it| it.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Encoding::for_label(label.trim_matches([' ', '"', '\'']).as_bytes())
}

/// What a `<meta>` element says.
pub(crate) fn of_meta(body: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&body[..body.len().min(SEARCHED_BYTES)]);
    html::meta_charsets(&start).find_map(|label| in_text(label.as_bytes()))
}

/// What `<?xml version="1.0" encoding="…"?>` says.
pub(crate) fn of_xml_declaration(body: &[u8]) -> Option<&'static Encoding> {
    let declaration = body.trim_ascii_start().strip_prefix(b"<?xml")?;
    let declaration = declaration.split(|&byte| byte == b'>').next()?;
    let (_, value) = str::from_utf8(declaration).ok()?.split_once("encoding")?;
    in_text(value.split(['"', '\'']).nth(1)?.as_bytes())
}

/// A label that could be read as ASCII is wrong if it says UTF-16, and browsers take it for UTF-8.
fn in_text(label: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_label(label).map(Encoding::output_encoding)
}
