//! Diffs of staged changes and of requests.

use std::str::Utf8Chunk;
use std::time::Duration;

use console::Style;
use paddock_policy::{Change, ChangeKind};
use paddock_sandbox::files::ChangeSet;
use similar::TextDiff;

use crate::text::{inert, inert_line};

/// After this a diff is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_millis(500);

/// A line for each path, and under it what changes in a text file.
pub(crate) fn of_changes(changes: &ChangeSet) -> String {
    changes.contents().map(|(change, before, after)| of_path(&change, before, after)).collect()
}

fn of_path(change: &Change, before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    let path = format!("{}{}", change.path, if change.folder { "/" } else { "" });
    let heading = match &change.kind {
        ChangeKind::Created => format!("created {path}"),
        ChangeKind::Changed => format!("changed {path}"),
        ChangeKind::Deleted => format!("deleted {path}"),
        ChangeKind::Moved { from } => format!("moved {from} -> {path}"),
    };
    let heading = inert_line(&heading);
    let [old, new] = [before, after].map(|content| content.unwrap_or_default());
    let sizes = match (before, after) {
        _ if [old, new].iter().all(|it| !it.contains(&0) && str::from_utf8(it).is_ok()) => {
            String::new()
        }
        (Some(_), Some(_)) => format!(" (binary, {} -> {} bytes)", old.len(), new.len()),
        _ => format!(" (binary, {} bytes)", change.size),
    };
    // A stray byte must not hide a script, nor old binary content the text that replaces it.
    let [old, new] = [old, new].map(legible);
    let hunks = match (old, new) {
        (Some(old), Some(new)) => unified(&old, &new),
        (None, Some(new)) => unified("", &new),
        (_, None) => String::new(),
    };
    format!("{heading}{sizes}\n{hunks}")
}

/// `content` with its bad bytes spelt out, unless there are too many to make sense of it.
fn legible(content: &[u8]) -> Option<String> {
    let noise =
        content.utf8_chunks().map(|it| it.invalid().len() + it.valid().matches('\0').count());
    let spelt =
        |chunk: Utf8Chunk<'_>| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii());
    (noise.sum::<usize>() * 4 <= content.len()).then(|| content.utf8_chunks().map(spelt).collect())
}

/// The hunks that turn `before` into `after`.
pub(crate) fn unified(before: &str, after: &str) -> String {
    // Lines are split and ended here, because the library takes a lone carriage return for an end.
    let [before, after] =
        [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&before, &after);
    let mut hunks = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        hunks += &format!("{}\n", hunk.header());
        for change in hunk.iter_changes() {
            let (sign, line) = (change.tag(), change.value());
            let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
            hunks += &format!("{sign}{line}{end}");
        }
    }
    hunks
}

/// `diff`, safe for a terminal and in colour where there is one.
pub(crate) fn coloured(diff: &str) -> String {
    let paint = |line: &str| {
        let style = match line.as_bytes().first() {
            Some(b'+') => Style::new().green(),
            Some(b'-') => Style::new().red(),
            Some(b'@' | b'\\') => Style::new().dim(),
            Some(b' ') => Style::new(),
            _ => Style::new().bold(),
        };
        style.apply_to(line).to_string()
    };
    inert(diff).lines().map(paint).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::unified;

    #[test]
    fn no_line_runs_into_the_next() {
        let hint = "\n\\ No newline at end of file\n";
        for (tail, end) in [("\n", ""), ("\r\n", ""), ("", hint), ("\r", hint), ("\r-x", hint)] {
            assert_eq!(
                unified(&format!("old{tail}"), &format!("new{tail}")),
                format!("@@ -1 +1 @@\n-old{tail}{end}+new{tail}{end}")
            );
        }
    }
}
