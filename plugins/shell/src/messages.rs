//! What the shell says about commands that it does not have, and scripts that it gives up on.

/// The most bytes of names in one list.
const MAX_LIST: usize = 400;

/// Builtins that the host cannot serve, and why. bashkit's own would pretend to succeed, or delete
/// the target before they fail.
pub(crate) const UNSUPPORTED: [(&str, &str); 6] = [
    ("chgrp", "owners cannot be changed here"),
    (
        "chmod",
        "permission bits cannot be changed here. A script runs without them if its #! line names \
         sh, bash or a granted program",
    ),
    ("chown", "owners cannot be changed here"),
    ("link", "links cannot be created here. Use cp"),
    ("ln", "links cannot be created here. Use cp"),
    ("mkfifo", "named pipes cannot be created here. Use a file in /tmp"),
];

/// Says that a command is missing, how it could be granted, and what is there instead.
pub(crate) fn not_found(command: &str, programs: &[String], tools: &[String]) -> String {
    format!(
        "{command:.100}: command not found. It can be granted under `plugins.shell`: a program in \
         `exec`, a tool in `calls`. Programs here: {}. Tools here: {}.",
        list(programs),
        list(tools),
    )
}

/// Says why a script did not run to its end, and what to do about it.
pub(crate) fn stopped(cause: &str, cure: &str) -> String {
    let cause = cause.trim_end();
    format!("The script was stopped: {cause:.1000}. Its changes to files were dropped. {cure}")
}

/// The names that fit in a line, and the number of the others.
pub(crate) fn list(names: &[String]) -> String {
    let mut length = 0;
    let fits = |name: &&String| {
        length += name.len() + 2;
        length <= MAX_LIST
    };
    let shown = names.iter().take_while(fits).count();
    match (names[..shown].join(", "), names.len() - shown) {
        (_, 0) if shown == 0 => "none".to_owned(),
        (text, 0) => text,
        (text, more) => format!("{text} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_command_names_what_is_there() {
        let message = not_found("node", &["python3".into(), "cargo test".into()], &[]);
        assert!(message.starts_with("node: command not found. "), "{message}");
        assert!(message.ends_with("Programs here: python3, cargo test. Tools here: none."));
    }

    #[test]
    fn a_long_list_is_cut() {
        assert!(list(&vec!["eighteen_long_name".to_owned(); 500]).ends_with("name and 480 more"));
    }
}
