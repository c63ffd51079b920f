//! The released commands, arguments and flags.

use super::entries;
use crate::support::Workspace;

/// The command lines that an entry stands for: one for each choice in `a|b`.
fn spellings(words: &[&str]) -> Vec<String> {
    words.iter().fold(vec![String::new()], |lines, word| {
        let longer = |choice| lines.iter().map(move |line| format!("{line} {choice}"));
        word.split('|').flat_map(longer).collect()
    })
}

/// With `--help` last, everything before it is parsed and nothing is run. Unlike the text of the
/// help, that covers aliases and values too.
fn parses(workspace: &Workspace, line: &str) -> bool {
    workspace.run(line.split_whitespace().chain(["--help"])).code == Some(0)
}

#[test]
fn every_released_command_line_parses() {
    let workspace = Workspace::new();
    let lines = entries(include_str!("commands.txt")).flat_map(|words| spellings(&words));
    let refused = Vec::from_iter(lines.filter(|line| !parses(&workspace, line)));
    assert!(refused.is_empty(), "{refused:#?}");
}

#[test]
fn a_missing_command_argument_flag_or_value_would_be_noticed() {
    let workspace = Workspace::new();
    for line in ["runs gone", "runs list GONE", "runs list --gone", "runs list --status gone"] {
        assert!(!parses(&workspace, line), "{line}");
    }
}
