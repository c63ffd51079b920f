//! Reads a value that was sent as text.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Number, Value};

/// The number, boolean, null, list or object that `text` spells in JSON, where `True` counts as
/// `true`. `None` if it spells none, or if a number in it would lose a digit.
pub fn parse_quoted(text: &str) -> Option<Value> {
    let text = text.trim();
    let word = ["true", "false", "null"].into_iter().find(|word| text.eq_ignore_ascii_case(word));
    let value: Value = serde_json::from_str(word.unwrap_or(text)).ok()?;
    (!value.is_string() && numbers(text).all(is_exact)).then_some(value)
}

/// The numbers of a JSON text, as they are written.
fn numbers(json: &str) -> impl Iterator<Item = &str> {
    static STRING_OR_NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#).expect("the pattern is valid")
    });
    STRING_OR_NUMBER.find_iter(json).map(|it| it.as_str()).filter(|it| !it.starts_with('"'))
}

/// Whether the tool would be given the number that is `written`, and not one near it.
fn is_exact(written: &str) -> bool {
    let read = written.parse::<Number>();
    read.is_ok_and(|read| significant_digits(&read.to_string()) == significant_digits(written))
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
}
