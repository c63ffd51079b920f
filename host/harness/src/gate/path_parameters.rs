//! Which of a call's arguments are paths. Schemas do not say, so their names must.

/// A parameter takes a path if its name, less any plural, is or ends in one of these. Any other
/// text, such as a file's content or a query, stays as it is.
const PATH_WORDS: [&str; 10] =
    ["path", "file", "filename", "file_name", "dir", "directory", "folder", "glob", "root", "cwd"];
/// The same, for whole names alone.
const PATH_NAMES: [&str; 11] = [
    "arg",
    "from",
    "to",
    "src",
    "source",
    "dst",
    "dest",
    "destination",
    "target",
    "input",
    "output",
];

pub(super) fn takes_a_path(parameter: &str) -> bool {
    let name = parameter.to_ascii_lowercase();
    let name = name.strip_suffix('s').unwrap_or(&name);
    PATH_NAMES.contains(&name) || PATH_WORDS.iter().any(|word| name.ends_with(word))
}

/// An option such as `--out=`, if `text` starts with one, and the rest.
pub(super) fn split_option(text: &str) -> (&str, &str) {
    text.split_at(text.find('=').filter(|_| text.starts_with('-')).map_or(0, |at| at + 1))
}
