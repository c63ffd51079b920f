//! Paths as text. The top folder is the empty path.

/// `path` without `.`, `..` and spare slashes. The host too resolves these by their spelling.
pub(crate) fn clean(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split('/').filter(|name| !matches!(*name, "" | ".")) {
        match names.last() {
            Some(&last) if name == ".." && last != ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    [if path.starts_with('/') { "/" } else { "" }, &names.join("/")].concat()
}

pub(crate) fn is_top(path: &str) -> bool {
    matches!(path, "" | "/")
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    [folder, if is_top(folder) { "" } else { "/" }, name].concat()
}

/// The folder and the name of a clean path. The top folder has an empty name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    match path.rsplit_once('/') {
        Some(("", name)) => ("/", name),
        Some(parts) => parts,
        None => ("", path),
    }
}

/// The rest of `path`, which lies in `folder`.
pub(crate) fn below<'a>(folder: &str, path: &'a str) -> &'a str {
    path.strip_prefix(folder).unwrap_or(path).trim_start_matches('/')
}
