//! Cutting a guest's text to size, on character boundaries.

/// `text` in at most `limit` bytes, `marker` included where anything was cut.
pub(super) fn cut(mut text: String, limit: usize, marker: &str) -> String {
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit.saturating_sub(marker.len())));
        text.push_str(head(marker, limit));
        text.shrink_to_fit();
    }
    text
}

/// `text` in at most `limit` bytes, ending in an ellipsis where anything was cut.
pub(crate) fn shorten(text: &str, limit: usize) -> String {
    cut(head(text, limit.saturating_add(char::MAX_LEN_UTF8)).to_owned(), limit, "…")
}

/// At most the first `limit` bytes.
fn head(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// At most the last `limit` bytes.
pub(super) fn tail(text: &str, limit: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_limit_is_passed_and_no_character_split() {
        let text = "a汉🙂é汉🙂";
        for limit in 0..=text.len() + 1 {
            let short = shorten(text, limit);
            assert!(short.len() <= limit && text.starts_with(short.trim_end_matches('…')));
            assert_eq!(short == text, limit >= text.len());
            assert!(tail(text, limit).len() <= limit && text.ends_with(tail(text, limit)));
        }
    }
}
