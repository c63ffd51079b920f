//! Diffs and asks in colour.

use console::{Style, style};
use paddock_harness::approval;
use paddock_harness::text::inert;

/// How an ask looks at a terminal.
pub(crate) const ASK_STYLE: approval::Style = approval::Style {
    headline: |text| style(text).bold().for_stderr().to_string(),
    diff: coloured,
};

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
