//! Finds the data that editors paste into a document, such as an image as a `data:` URL. The
//! `notes` plugin is built with this same file, so that it leaves out what the index does.

/// A `data:` URL with less data is likely an example that its reader should see.
const MIN_URL_DATA: usize = 48;
/// Base64 outside a URL must be this long, so that hashes and keys can still be found.
const MIN_BARE_BASE64: usize = 1024;
/// No encoder wraps its lines narrower, and few words are this long.
const MIN_WRAPPED_LINE: usize = 32;
const MAX_MEDIA_TYPE: usize = 200;

/// `text` with what `replacement` gives for each `data:` URL and each block of base64.
pub(super) fn replace<'a>(text: &'a str, mut replacement: impl FnMut(&'a str) -> String) -> String {
    let bytes = text.as_bytes();
    let (mut replaced, mut copied, mut at) = (String::new(), 0, 0);
    while at < bytes.len() {
        let (before, rest) = bytes.split_at(at);
        let word = run(rest, is_base64);
        let length = match data_url(rest, before.last().copied()) {
            Some(length) => length,
            None if word < MIN_WRAPPED_LINE => {
                at += run(rest, u8::is_ascii_alphanumeric).max(1);
                continue;
            }
            None => match base64_length(rest) {
                length if is_encoded(&rest[..length]) => length,
                length => {
                    at += length;
                    continue;
                }
            },
        };
        // Data starts and ends beside an ASCII character, so these are character boundaries.
        replaced += &text[copied..at];
        replaced += &replacement(&text[at..at + length]);
        at += length;
        copied = at;
    }
    replaced + &text[copied..]
}

/// The length of the `data:` URL that `text` starts with, after the character `opener`.
fn data_url(text: &[u8], opener: Option<u8>) -> Option<usize> {
    let (_, rest) = text.split_at_checked(5).filter(|it| it.0.eq_ignore_ascii_case(b"data:"))?;
    let comma = rest.iter().take(MAX_MEDIA_TYPE).position(|&byte| byte == b',')?;
    let media_type = str::from_utf8(&rest[..comma]).ok()?.to_ascii_lowercase().replace("; ", ";");
    if media_type.contains(char::is_whitespace) {
        return None;
    }
    let data = &rest[comma + 1..];
    let length = match opener {
        _ if media_type.ends_with(";base64") => base64_length(data),
        _ if !media_type.contains('/') => return None,
        Some(quote @ (b'"' | b'\'')) => quoted_length(data, quote),
        Some(b'(') => parenthesized_length(data),
        _ => run(data, |byte| !byte.is_ascii_whitespace()),
    };
    (length >= MIN_URL_DATA).then_some(text.len() - data.len() + length)
}

/// Up to the closing quote, but not past the paragraph.
fn quoted_length(text: &[u8], quote: u8) -> usize {
    let ends = |&at: &usize| matches!(text[at..], [b'\n', b'\n' | b'\r', ..]) || text[at] == quote;
    (0..text.len()).find(ends).unwrap_or(text.len())
}

/// Up to the closing parenthesis, but not past the line.
fn parenthesized_length(text: &[u8]) -> usize {
    let mut depth = 1_isize;
    let ends = |&byte: &u8| {
        depth += isize::from(byte == b'(') - isize::from(byte == b')');
        depth == 0 || matches!(byte, b'\r' | b'\n')
    };
    text.iter().position(ends).unwrap_or(text.len())
}

/// The length of the base64 that `text` starts with, over all the lines that it is wrapped to.
fn base64_length(text: &[u8]) -> usize {
    let mut end = run(text, is_base64);
    let (mut digits, mut wrapped) = (end, false);
    while !text[..end].ends_with(b"=") {
        let start = end + gap_length(&text[end..]);
        let (line, after) = text[start..].split_at(run(&text[start..], is_base64));
        digits += line.len();
        if line.len() >= MIN_WRAPPED_LINE {
            (end, wrapped) = (start + line.len(), true);
            continue;
        }
        // A short line is the last one only if it completes the data and nothing else follows.
        let is_last = match after.first() {
            Some(b')' | b'"' | b'\'' | b'>') => true,
            None | Some(b'\r' | b'\n') if wrapped && digits.is_multiple_of(4) => true,
            _ => line.ends_with(b"="),
        };
        return if is_last && !line.is_empty() { start + line.len() } else { end };
    }
    // Padding that is wrapped in its middle ends on the next line.
    let start = end + gap_length(&text[end..]);
    if digits % 4 == 3 && text.get(start) == Some(&b'=') { start + 1 } else { end }
}

/// The length of at most one line break, with the indentation or quotation marks after it.
fn gap_length(text: &[u8]) -> usize {
    let spaces = run(text, |byte| matches!(byte, b' ' | b'\t' | b'\r'));
    let Some(line_break) =
        ["\n", "&#10;"].iter().find(|it| text[spaces..].starts_with(it.as_bytes()))
    else {
        return spaces;
    };
    let line = spaces + line_break.len();
    line + run(&text[line..], |byte| matches!(byte, b' ' | b'\t' | b'>'))
}

/// Tells base64 from a list of hashes or paths, which lacks a kind of character or has many `/`.
fn is_encoded(block: &[u8]) -> bool {
    let count = |class: fn(&u8) -> bool| block.iter().filter(|&byte| class(byte)).count();
    let classes = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
    block.len() >= MIN_BARE_BASE64
        && classes.into_iter().all(|class| count(class) > block.len() / 50)
        && count(|byte| matches!(byte, b'/' | b'-' | b'_')) < block.len() / 16
}

/// Both alphabets, with padding and percent escapes.
fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'-' | b'_' | b'=' | b'%')
}

/// How many bytes at the start of `text` are in `class`.
fn run(text: &[u8], class: impl Fn(&u8) -> bool) -> usize {
    text.iter().take_while(|byte| class(byte)).count()
}
