//! "Did you mean".

/// Longer names are no slip of the hand, and comparing them takes quadratic time.
const MAX_BYTES: usize = 256;

/// Up to three of the `known` names that `name` may be a slip for, best first.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    if name.len() > MAX_BYTES {
        return Vec::new();
    }
    let name = letters(name);
    let mut close: Vec<_> = known
        .into_iter()
        .filter(|known| known.len() <= MAX_BYTES)
        .filter_map(|known| Some((distance(&name, &letters(known))?, known)))
        .collect();
    close.sort_unstable();
    close.dedup();
    close.into_iter().take(3).map(|(_, known)| known).collect()
}

/// Completes a complaint about `name` with the nearest known name, or else with all of them.
pub(crate) fn hint<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    match nearest(name, known.iter().copied()).first() {
        Some(best) => format!("did you mean `{best}`?"),
        None if known.is_empty() => "there are none".to_owned(),
        None => format!("expected one of `{}`", known.join("`, `")),
    }
}

/// Makes `readFile`, `read-file` and `read_file` the same.
fn letters(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}

/// The edit distance between names that resemble each other.
fn distance(a: &str, b: &str) -> Option<usize> {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let edits = strsim::osa_distance(a, b);
    let alike = edits <= (long.chars().count() / 3).max(1)
        || (short.len() >= 3 && long.contains(short))
        || strsim::jaro_winkler(a, b) >= 0.85;
    alike.then_some(edits)
}
