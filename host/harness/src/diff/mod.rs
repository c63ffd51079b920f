//! Diffs, as data for a front end to draw and as text.

mod format;
mod git;

use std::fmt;
use std::ops::Not;
use std::str::Utf8Chunk;
use std::time::Duration;

use paddock_policy::{Change, ChangeKind};
use paddock_sandbox::files::ChangeSet;
use serde::Serialize;
use similar::{ChangeTag, TextDiff};
use utoipa::ToSchema;

pub use self::git::git_patch;
use crate::text::inert_line;

/// After this long on one file its diff is still right, but may be longer than it need be.
const TIME_LIMIT: Duration = Duration::from_millis(500);

/// What a set of staged changes does to each path.
///
/// It displays as a heading for each path, with the hunks in unified format under it.
#[derive(Clone, Debug)]
pub struct Diff {
    /// One entry for each file or folder.
    pub files: Vec<FileDiff>,
}

/// What happens to one file or folder. Paths and lines may hold control characters.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct FileDiff {
    /// What is created, changed or deleted, or where a move ends.
    pub path: String,
    /// What happens to the path.
    pub kind: FileDiffKind,
    /// Where a move starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// Whether the path is a folder.
    pub folder: bool,
    /// The sizes, if the old or the new content is not text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub binary: Option<BinarySizes>,
    /// How the encoding or the line endings change, such as `line endings CRLF -> LF`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    pub format_changes: Vec<String>,
    /// The lines that change. Binary content that is mostly text has them too.
    pub hunks: Vec<Hunk>,
}

/// What happens to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileDiffKind {
    /// The path did not exist.
    Created,
    /// The content is replaced.
    Changed,
    /// The file comes from another path, and may be edited too.
    Moved,
    /// The path is removed.
    Deleted,
}

/// The sizes of a binary file, in bytes.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct BinarySizes {
    /// The size before, unless the file is created.
    pub old: Option<usize>,
    /// The size afterwards, unless the file is deleted.
    pub new: Option<usize>,
}

/// Changed lines that are close together, with up to three unchanged lines on each side.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Hunk {
    /// The lines that the hunk covers, such as `@@ -1,4 +1,5 @@`.
    pub header: String,
    /// The lines, in order.
    pub lines: Vec<DiffLine>,
}

/// One line of a hunk.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct DiffLine {
    /// Whether the line is added, removed or unchanged.
    pub kind: DiffLineKind,
    /// The line's number in the old content, from 1. An added line has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old: Option<usize>,
    /// The line's number in the new content, from 1. A removed line has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<usize>,
    /// The line without its line feed. A byte that is not UTF-8 is spelt out, as in `\xff`.
    /// So is the `\r` of CRLF, if the file has or gets other line endings too.
    pub text: String,
    /// True if the content ends with this line, and no line feed follows.
    #[serde(skip_serializing_if = "Not::not")]
    #[schema(required = false)]
    pub no_newline: bool,
}

/// What happens to a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DiffLineKind {
    /// Only the new content has the line.
    Added,
    /// Only the old content has the line.
    Removed,
    /// Both have the line.
    Unchanged,
}

impl Diff {
    /// Compares the old and new content of each file, which can take half a second for each.
    pub fn of(changes: &ChangeSet) -> Self {
        let files = changes.contents().map(|(change, old, new)| FileDiff::new(change, old, new));
        Self { files: files.collect() }
    }
}

impl FileDiff {
    fn new(change: Change, old: Option<&[u8]>, new: Option<&[u8]>) -> Self {
        let (kind, from) = match change.kind {
            ChangeKind::Created => (FileDiffKind::Created, None),
            ChangeKind::Changed => (FileDiffKind::Changed, None),
            ChangeKind::Moved { from } => (FileDiffKind::Moved, Some(from.to_string())),
            ChangeKind::Deleted => (FileDiffKind::Deleted, None),
        };
        let binary = (old.is_some_and(is_binary) || new.is_some_and(is_binary))
            .then(|| BinarySizes { old: old.map(<[u8]>::len), new: new.map(<[u8]>::len) });
        // A stray byte must not hide a script, nor old binary content the text that replaces it.
        let [old_text, new_text] = [old, new].map(|content| readable(content.unwrap_or_default()));
        let format_changes = (old.zip(old_text.as_deref()).zip(new.zip(new_text.as_deref())))
            .map(|(old, new)| format::changes(old, new))
            .unwrap_or_default();
        let hunks =
            new_text.map(|new| hunks(&old_text.unwrap_or_default(), &new)).unwrap_or_default();
        let (path, folder) = (change.path.to_string(), change.folder);
        Self { path, kind, from, folder, binary, format_changes, hunks }
    }
}

/// The hunks that turn `before` into `after`, in unified format.
pub fn unified(before: &str, after: &str) -> String {
    hunks(before, after).iter().map(Hunk::to_string).collect()
}

fn hunks(old: &str, new: &str) -> Vec<Hunk> {
    let spell_out_cr = format::mixes_line_endings(old, new);
    // Lines are split here, because the library takes a lone carriage return for an end.
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(TIME_LIMIT).diff_slices(&old, &new);
    let mut hunks = Vec::new();
    for hunk in diff.unified_diff().iter_hunks() {
        let lines = hunk.iter_changes().map(|change| DiffLine {
            kind: match change.tag() {
                ChangeTag::Insert => DiffLineKind::Added,
                ChangeTag::Delete => DiffLineKind::Removed,
                ChangeTag::Equal => DiffLineKind::Unchanged,
            },
            old: change.old_index().map(|index| index + 1),
            new: change.new_index().map(|index| index + 1),
            text: match change.value().strip_suffix("\r\n") {
                Some(line) if spell_out_cr => format!("{line}\\r"),
                _ => change.value().trim_end_matches('\n').to_owned(),
            },
            no_newline: !change.value().ends_with('\n'),
        });
        hunks.push(Hunk { header: hunk.header().to_string(), lines: lines.collect() });
    }
    hunks
}

fn is_binary(content: &[u8]) -> bool {
    content.contains(&0) || str::from_utf8(content).is_err()
}

/// `content` with its bad bytes spelt out, unless there are too many and it is not UTF-16.
fn readable(content: &[u8]) -> Option<String> {
    let noise =
        content.utf8_chunks().map(|it| it.invalid().len() + it.valid().matches('\0').count());
    let spelt =
        |chunk: Utf8Chunk<'_>| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii());
    (noise.sum::<usize>() * 4 <= content.len())
        .then(|| content.utf8_chunks().map(spelt).collect())
        .or_else(|| format::decode_utf16(content))
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| write!(f, "{file}"))
    }
}

impl fmt::Display for FileDiff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            FileDiffKind::Created => "created ",
            FileDiffKind::Changed => "changed ",
            FileDiffKind::Moved => "moved ",
            FileDiffKind::Deleted => "deleted ",
        })?;
        if let Some(from) = &self.from {
            write!(f, "{} -> ", inert_line(from))?;
        }
        write!(f, "{}{}", inert_line(&self.path), if self.folder { "/" } else { "" })?;
        for change in &self.format_changes {
            write!(f, " ({change})")?;
        }
        match self.binary.map_or((None, None), |sizes| (sizes.old, sizes.new)) {
            (Some(old), Some(new)) => writeln!(f, " (binary, {old} -> {new} bytes)")?,
            (Some(size), None) | (None, Some(size)) => writeln!(f, " (binary, {size} bytes)")?,
            (None, None) => writeln!(f)?,
        }
        self.hunks.iter().try_for_each(|hunk| write!(f, "{hunk}"))
    }
}

impl fmt::Display for Hunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.header)?;
        for line in &self.lines {
            let sign = match line.kind {
                DiffLineKind::Added => '+',
                DiffLineKind::Removed => '-',
                DiffLineKind::Unchanged => ' ',
            };
            writeln!(f, "{sign}{}", line.text)?;
            if line.no_newline {
                writeln!(f, r"\ No newline at end of file")?;
            }
        }
        Ok(())
    }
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
