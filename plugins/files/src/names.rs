//! Names that look alike.
//!
//! Only listings are consulted, so a name that the host hides is never found or suggested.

use std::borrow::Cow;
use std::io::{self, ErrorKind};

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::{Result, disk, path};

/// The most names that a message offers.
const MAX_OFFERED: usize = 5;

/// Does `operation` on `path`, or if that is missing, on the same path in another Unicode form.
///
/// It also gives the path that it settled on. If that is missing too, it is still spelled like
/// the folders that exist, so a file can be created there.
pub(crate) fn attempt<T>(
    path: &str,
    operation: impl Fn(&str) -> io::Result<T>,
) -> Result<(String, io::Result<T>)> {
    let result = operation(path);
    if result.as_ref().is_err_and(is_missing) && has_other_forms(path) {
        let respelled = respell(path)?;
        if respelled != path {
            let result = operation(&respelled);
            return Ok((respelled, result));
        }
    }
    Ok((path.to_owned(), result))
}

/// A question that offers the paths that `path` may be a slip for, if there are any.
pub(crate) fn suggest(path: &str) -> Option<String> {
    let path = path::clean(path);
    let mut found = lookalikes(&path);
    found.retain(|it| *it != path);
    (!found.is_empty()).then(|| format!("Did you mean {}?", offer(found)))
}

/// `text` in Unicode's composed form, NFC.
pub(crate) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().collect() }
}

/// `text` in Unicode's decomposed form, NFD, which macOS is apt to give to names.
pub(crate) fn decomposed(text: &str) -> String {
    text.nfd().collect()
}

/// A grant that names a folder covers only one spelling of it, and any other is refused.
fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied)
}

fn has_other_forms(text: &str) -> bool {
    composed(text) != text || decomposed(text) != text
}

/// `path` with each name as its folder has it.
fn respell(path: &str) -> Result<String> {
    let mut reached = String::from(if path.starts_with('/') { "/" } else { "" });
    for name in path::clean(path).split('/').filter(|name| !name.is_empty()) {
        let exact = path::join(&reached, name);
        let listing = has_other_forms(name).then(|| disk::list(&reached).ok()).flatten();
        let mut twins = matching(&reached, listing.unwrap_or_default(), name, decomposed);
        if twins.len() > 1 && !twins.contains(&exact) {
            return Err(format!("{path} could be {}. Give one of these exactly.", offer(twins)));
        }
        reached = twins.pop().filter(|_| twins.is_empty()).unwrap_or(exact);
    }
    Ok(reached)
}

/// The paths that exist and look like `path`. It lists no further up than it must.
fn lookalikes(path: &str) -> Vec<String> {
    let (folder, name) = path::split(path);
    match disk::list(folder) {
        Ok(entries) => matching(folder, entries, name, skeleton),
        Err(_) if path::is_top(folder) => Vec::new(),
        Err(_) => (lookalikes(folder).iter())
            .flat_map(|it| matching(it, disk::list(it).unwrap_or_default(), name, skeleton))
            .collect(),
    }
}

/// The paths of the `entries` of `folder` whose names have the same `key` as `name`.
fn matching(
    folder: &str,
    entries: Vec<(String, disk::Kind)>,
    name: &str,
    key: fn(&str) -> String,
) -> Vec<String> {
    let sought = key(name);
    let names = entries.into_iter().map(|(name, _)| name);
    names.filter(|name| key(name) == sought).map(|name| path::join(folder, &name)).collect()
}

/// What is left of a name without case, accents, spaces and the style of its punctuation.
fn skeleton(name: &str) -> String {
    let plain = |character| match character {
        '‘' | '’' | 'ʼ' | '′' | '`' => '\'',
        '“' | '”' => '"',
        '‐'..='―' | '−' => '-',
        other => other,
    };
    let visible = name.nfkd().filter(|&it| !is_combining_mark(it) && !is_blank(it));
    visible.map(plain).flat_map(char::to_lowercase).collect()
}

fn is_blank(character: char) -> bool {
    character.is_whitespace()
        || matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
        || matches!(character, '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Each path in quotes, and once more with escapes if part of it cannot be seen.
fn offer(mut paths: Vec<String>) -> String {
    let quote = |path: &String| {
        let escape = |it: char| match u16::try_from(it) {
            Ok(unit) if it != ' ' && (is_blank(it) || is_combining_mark(it)) => {
                format!("\\u{unit:04x}")
            }
            _ => it.to_string(),
        };
        match path.chars().map(escape).collect::<String>() {
            escaped if escaped == *path => format!("\"{path}\""),
            escaped => format!("\"{path}\" (in JSON, \"{escaped}\")"),
        }
    };
    paths.sort_unstable();
    paths.iter().take(MAX_OFFERED).map(quote).collect::<Vec<_>>().join(" or ")
}
