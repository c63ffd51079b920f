//! How a text file is saved: what two versions can differ in while their lines look the same.

const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

/// Each way in which the encoding or the line endings change, such as `line endings CRLF -> LF`.
pub(super) fn changes(old: (&[u8], &str), new: (&[u8], &str)) -> Vec<String> {
    let aspects = [
        ("encoding", Some(encoding(old.0)), Some(encoding(new.0))),
        ("line endings", line_endings(old.1), line_endings(new.1)),
    ];
    let describe = |(aspect, old, new): (&str, Option<&str>, Option<&str>)| {
        let (old, new) = old.zip(new).filter(|(old, new)| old != new)?;
        Some(format!("{aspect} {old} -> {new}"))
    };
    aspects.into_iter().filter_map(describe).collect()
}

/// Whether both kinds of line ending occur, so that a diff has to say which a line has.
pub(super) fn mixes_line_endings(old: &str, new: &str) -> bool {
    match (line_endings(old), line_endings(new)) {
        (Some(old), Some(new)) => old != new || old == "mixed",
        _ => false,
    }
}

/// The text of a file that starts with a UTF-16 byte order mark.
pub(super) fn decode_utf16(content: &[u8]) -> Option<String> {
    let unit = match content {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return None,
    };
    let (pairs, []) = content.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().skip(1).copied().map(unit)).collect::<Result<_, _>>().ok()
}

fn encoding(content: &[u8]) -> &'static str {
    match content {
        [0xff, 0xfe, ..] => "UTF-16LE",
        [0xfe, 0xff, ..] => "UTF-16BE",
        _ if content.starts_with(UTF8_BOM) => "UTF-8 with BOM",
        _ if str::from_utf8(content).is_ok() => "UTF-8",
        _ => "unknown",
    }
}

fn line_endings(text: &str) -> Option<&'static str> {
    match (text.matches('\n').count(), text.matches("\r\n").count()) {
        (0, _) => None,
        (_, 0) => Some("LF"),
        (all, crlf) if all == crlf => Some("CRLF"),
        _ => Some("mixed"),
    }
}
