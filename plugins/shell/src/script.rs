//! Which files count as executable. The host shows no permission bits, so the name and the first
//! line decide.

use std::path::Path;

use crate::programs::file_name;

const EXTENSIONS: [&str; 12] =
    ["awk", "bash", "cjs", "js", "lua", "mjs", "php", "pl", "py", "rb", "sh", "ts"];

/// The interpreters that need no grant.
const BUILT_IN: [&str; 4] = ["awk", "bash", "sed", "sh"];

/// Whether a file with this name is worth opening to see its first line.
pub(crate) fn may_be_script(path: &Path) -> bool {
    path.extension().is_none_or(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}

/// Whether the shell can run a file that begins with `start`.
///
/// A script for a program that is not granted must not count: bashkit would run it as bash.
pub(crate) fn can_run(path: &Path, start: &str, is_granted: impl Fn(&str) -> bool) -> bool {
    match interpreter(start) {
        Some(name) => BUILT_IN.contains(&name) || is_granted(name),
        None => path.extension().is_some_and(|extension| extension == "sh"),
    }
}

/// The command that a `#!` line names.
fn interpreter(start: &str) -> Option<&str> {
    let line = start.strip_prefix("#!")?.lines().next()?;
    line.split_whitespace().map(file_name).find(|word| !["env", "-S"].contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_runs_if_its_interpreter_is_here() {
        let runs = |path: &str, start| can_run(Path::new(path), start, |name| name == "python3");
        assert!(runs("build", "#!/bin/sh -e\n"));
        assert!(runs("a.py", "#!/usr/bin/env -S python3 -u\n"));
        assert!(runs("a.sh", "echo a\n"));
        assert!(!runs("a.js", "#!/usr/bin/env node\n"));
        assert!(!runs("README", "echo a\n"));
    }
}
