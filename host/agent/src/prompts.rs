//! The host's words, compiled in from the Markdown files under `prompts/`.

use std::fmt::Write;

/// The text of `prompts/NAME.md`, with each `{key}` replaced by its value.
macro_rules! say {
    ($name:literal $(, $key:ident = $value:expr)* $(,)?) => {
        $crate::prompts::fill(
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/prompts/", $name, ".md")),
            &[$((stringify!($key), &$value as &dyn std::fmt::Display)),*],
        )
    };
}
pub(crate) use say;

/// Fills in one pass, so that braces inside a value stay text.
pub(crate) fn fill(template: &str, values: &[(&str, &dyn std::fmt::Display)]) -> String {
    let mut pieces = template.trim_end().split('{');
    let mut text = String::with_capacity(2 * template.len());
    text.extend(pieces.next());
    for piece in pieces {
        let slot = piece.split_once('}').and_then(|(key, rest)| {
            values.iter().find(|(name, _)| *name == key).map(|(_, value)| (value, rest))
        });
        // Writing to a string cannot fail.
        let _ = match slot {
            Some((value, rest)) => write!(text, "{value}{rest}"),
            None => write!(text, "{{{piece}"),
        };
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_is_never_read_as_a_template() {
        let text = super::fill("{a} and {b} in {\"json\"}\n", &[("a", &"{b}"), ("b", &2)]);
        assert_eq!(text, "{b} and 2 in {\"json\"}");
    }
}
