//! Diffs and asks in colour, with a summary by file.
//!
//! A diff is either an ask's, with a heading such as `changed a.md` for each path, or a git patch.

use std::io::{self, IsTerminal};

use console::{Alignment, Style, measure_text_width, pad_str, style};
use paddock_harness::text::{counted, inert};
use paddock_harness::{ApprovalView, approval};

use super::pager;
use crate::{footer, output};

/// The widest that names are padded to in a summary.
const NAME_COLUMNS: usize = 56;
/// The width of the margin that an ask puts before its diff.
const ASK_MARGIN: usize = 4;

/// How an ask looks on stdout.
pub(crate) const ASK_STYLE: approval::Style = approval::Style {
    headline: |text| style(text).bold().to_string(),
    diff: |diff| with_summary(diff, &Style::new()),
};

/// `view` for a prompt on stderr. A long diff is paged first, and then only its summary is left.
pub(crate) async fn ask(view: &ApprovalView) -> String {
    let styled = |diff| {
        let headline = |text: &str| style(text).bold().for_stderr().to_string();
        view.styled(approval::Style { headline, diff }).to_string()
    };
    let whole = styled(|diff| with_summary(diff, &Style::new().for_stderr()));
    if view.diff().is_some() && pager::show(&whole).await {
        return styled(|diff| summary(&files(diff), &Style::new().for_stderr()));
    }
    whole
}

/// Prints `patch`: unchanged to a pipe, and at a terminal with its summary and paged if it is long.
pub(crate) async fn print(patch: &str) {
    if !io::stdout().is_terminal() {
        return output::print(patch);
    }
    let (patch, plain) = (without_index(&inert(patch)), Style::new());
    let summary = summary(&files(&patch), &plain);
    let whole = format!("{summary}\n\n{}", paint(&patch, &plain));
    output::print(if pager::show(&whole).await { &summary } else { &whole });
}

/// `patch` without its `index` lines, whose hashes are only for git.
fn without_index(patch: &str) -> String {
    let is_index =
        |(kind, line): &(Kind, &str)| matches!(kind, Kind::Detail) && line.starts_with("index ");
    lines(patch).filter(|it| !is_index(it)).map(|(_, line)| line).collect::<Vec<_>>().join("\n")
}

/// `diff`, safe for a terminal and in colour where there is one.
pub(crate) fn coloured(diff: &str) -> String {
    paint(&inert(diff), &Style::new())
}

/// One file's heading says all that a summary would.
fn with_summary(diff: &str, plain: &Style) -> String {
    match files(diff).as_slice() {
        [] | [_] => paint(diff, plain),
        files => format!("{}\n\n{}", summary(files, plain), paint(diff, plain)),
    }
}

#[derive(Clone, Copy)]
enum Kind {
    /// The first line about a file.
    Heading,
    Added,
    Removed,
    Unchanged,
    /// A hunk's range, or one of git's headers.
    Detail,
}

fn lines(diff: &str) -> impl Iterator<Item = (Kind, &str)> {
    let mut in_git_header = false;
    diff.lines().map(move |line| {
        let starts_patch = line.starts_with("diff --git ");
        in_git_header = starts_patch || (in_git_header && !line.starts_with("@@"));
        let kind = match line.as_bytes().first() {
            _ if in_git_header && !starts_patch => Kind::Detail,
            Some(b'+') => Kind::Added,
            Some(b'-') => Kind::Removed,
            Some(b'@' | b'\\') => Kind::Detail,
            Some(b' ') | None => Kind::Unchanged,
            Some(_) => Kind::Heading,
        };
        (kind, line)
    })
}

fn paint(diff: &str, plain: &Style) -> String {
    let painted = lines(diff).map(|(kind, line)| {
        let style = match kind {
            Kind::Heading => plain.clone().bold(),
            Kind::Added => plain.clone().green(),
            Kind::Removed => plain.clone().red(),
            Kind::Unchanged => plain.clone(),
            Kind::Detail => plain.clone().dim(),
        };
        style.apply_to(line).to_string()
    });
    painted.collect::<Vec<_>>().join("\n")
}

/// How many lines a file gains and loses.
struct FileStat<'a> {
    name: &'a str,
    added: usize,
    removed: usize,
}

fn files(diff: &str) -> Vec<FileStat<'_>> {
    let mut files: Vec<FileStat<'_>> = Vec::new();
    for (kind, line) in lines(diff) {
        match (kind, files.last_mut()) {
            (Kind::Heading, _) => files.push(FileStat { name: name(line), added: 0, removed: 0 }),
            (Kind::Added, Some(file)) => file.added += 1,
            (Kind::Removed, Some(file)) => file.removed += 1,
            _ => {}
        }
    }
    files
}

/// Git names a path twice, as `a/x b/x`. Any other heading is shown whole.
fn name(heading: &str) -> &str {
    let Some(paths) = heading.strip_prefix("diff --git ") else { return heading };
    let halves = paths.split_at_checked(paths.len() / 2);
    let names = halves.and_then(|(old, new)| old.strip_prefix("a/").zip(new.strip_prefix(" b/")));
    names.filter(|(old, new)| old == new).map_or(paths, |(name, _)| name)
}

fn summary(files: &[FileStat<'_>], plain: &Style) -> String {
    summary_within(files, plain, footer::width().saturating_sub(ASK_MARGIN + 1))
}

/// Padding never makes a row wider than `columns`.
fn summary_within(files: &[FileStat<'_>], plain: &Style, columns: usize) -> String {
    let total = FileStat {
        name: &counted(files.len(), "path"),
        added: files.iter().map(|file| file.added).sum(),
        removed: files.iter().map(|file| file.removed).sum(),
    };
    let all = || files.iter().chain((files.len() > 1).then_some(&total));
    let counts = format!("  +{} -{}", total.added, total.removed).len();
    let room = columns.saturating_sub(counts).min(NAME_COLUMNS);
    let widths = all().map(|file| measure_text_width(file.name));
    let width = widths.filter(|width| *width <= room).max().unwrap_or_default();
    let rows = all().map(|FileStat { name, added, removed }| {
        format!(
            "{}  {} {}",
            pad_str(name, width, Alignment::Left, None),
            plain.clone().green().apply_to(format!("+{added}")),
            plain.clone().red().apply_to(format!("-{removed}")),
        )
    });
    rows.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_long_name_does_not_widen_the_other_rows() {
        let diff = format!("created {}\n+a\ncreated b\n+b\n", "a".repeat(40));
        let summary = summary_within(&files(&diff), &Style::new().force_styling(false), 35);
        assert!(summary.ends_with("\ncreated b  +1 -0\n2 paths    +2 -0"), "{summary}");
    }

    #[test]
    fn only_the_index_line_of_a_header_is_left_out() {
        let patch = "diff --git a/x b/x\nindex 12..34\n@@ -1 +1 @@\n index 5";
        assert_eq!(without_index(patch), "diff --git a/x b/x\n@@ -1 +1 @@\n index 5");
    }

    #[test]
    fn content_that_looks_like_a_header_is_counted_as_content() {
        let summary = |diff| summary(&files(diff), &Style::new().force_styling(false));
        let hunk = "@@ -1 +1,2 @@\n--- a/x\n+++ b/x\n+diff --git a/x b/x\n";
        let ask = format!("changed 订单.md\n{hunk}deleted old/\n");
        assert_eq!(
            summary(&ask),
            "changed 订单.md  +2 -1\ndeleted old/     +0 -0\n2 paths          +2 -1"
        );
        let patch = format!("diff --git a/a b/c b/a b/c\n--- a/a b/c\n+++ b/a b/c\n{hunk}");
        assert_eq!(summary(&patch), "a b/c  +2 -1");
    }
}
