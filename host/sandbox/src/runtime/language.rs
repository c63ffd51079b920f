//! What a language's runtime does of its own accord, and which would mislead a plugin's author.
//!
//! A runtime looks for its modules and data where they were on the machine that built it. Here such
//! a path lies in the workspace, but no grant would make the file appear. Only names are judged, so
//! that a plugin cannot learn from this whether a file exists.

use paddock_policy::GuestPath;
use serde::{Deserialize, Serialize};
use wasmparser::{Parser, Payload};

/// The library that componentize-py links into each component.
const PYTHON_LIBRARY: &str = "libcomponentize_py_runtime.so";

/// Where standard libraries look for time zones, locales and media types.
const SYSTEM_DATA: [&str; 19] = [
    "etc/apache/mime.types",
    "etc/apache2/mime.types",
    "etc/httpd/conf/mime.types",
    "etc/httpd/mime.types",
    "etc/localtime",
    "etc/mime.types",
    "etc/timezone",
    "etc/zoneinfo",
    "usr/lib/locale",
    "usr/lib/zoneinfo",
    "usr/local/etc/httpd/conf/mime.types",
    "usr/local/etc/mime.types",
    "usr/local/go/lib/time",
    "usr/local/lib/netscape/mime.types",
    "usr/local/share/mime",
    "usr/share/lib/zoneinfo",
    "usr/share/locale",
    "usr/share/mime",
    "usr/share/zoneinfo",
];

/// The errors in which Python reports what was not built in, and the cure for each. The first can
/// come with the second in its traceback.
const PYTHON_HINTS: [(&[&str], &str); 3] = [
    (
        &["ZoneInfoNotFoundError: "],
        "That time zone was not built into the plugin: install `tzdata`, make the `ZoneInfo` at \
         the top of the file, and build the plugin again.",
    ),
    (
        &["ModuleNotFoundError: ", "ImportError: "],
        "That module was not built into the plugin: import it at the top of the file, and build \
         the plugin again.",
    ),
    (
        &["LookupError: unknown encoding"],
        "That encoding was not built into the plugin: import its module, such as \
         `encodings.cp1252`, at the top of the file, and build the plugin again.",
    ),
];

/// What a plugin was written in, as far as that matters to the host.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Language {
    Python,
    Other,
}

impl Language {
    pub(super) fn of(component: &[u8]) -> Self {
        let links_python = Parser::new(0).parse_all(component).flatten().any(|payload| {
            let Payload::ImportSection(section) = payload else { return false };
            section.into_imports().flatten().any(|import| import.module == PYTHON_LIBRARY)
        });
        if links_python { Self::Python } else { Self::Other }
    }

    /// A test for the paths at which this language's runtime looks for its own files.
    pub(super) fn own_files(self) -> fn(&GuestPath) -> bool {
        match self {
            Self::Python => |path| is_system_data(path) || is_python_path(path),
            Self::Other => is_system_data,
        }
    }

    /// Adds the cure to the message of a failed call, if the message calls for one.
    pub(super) fn explain(self, message: String) -> String {
        let hints: &[_] = match self {
            Self::Python => &PYTHON_HINTS,
            Self::Other => &[],
        };
        match hints.iter().find(|(errors, _)| errors.iter().any(|it| message.contains(it))) {
            Some((_, hint)) => format!("{message}\n{hint}"),
            None => message,
        }
    }
}

fn is_system_data(path: &GuestPath) -> bool {
    SYSTEM_DATA.iter().any(|data| {
        let mut segments = path.segments();
        data.split('/').all(|name| segments.next() == Some(name))
    })
}

/// Whether `path` is a package or a source file in the folders that componentize-py mounts while it
/// builds. It numbers those that hold the plugin's own sources.
fn is_python_path(path: &GuestPath) -> bool {
    let segments = Vec::from_iter(path.segments());
    let is_package = segments.iter().all(|name| !name.contains('.'));
    let is_source = segments.last().is_some_and(|name| name.ends_with(".py"));
    match segments[..] {
        ["python", "lib" | "share", ..] => true,
        ["python" | "world" | "bundled", ..] => is_package || is_source,
        [first, ..] if matches!(first.as_bytes(), [b'0'..=b'9']) => is_package || is_source,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pythons_own_files_are_told_from_a_workspaces() {
        let is_own = |path| Language::Python.own_files()(&GuestPath::parse(path).unwrap());
        for path in ["python", "python/email/mime", "python/csv.py", "bundled", "1", "0/app.py"] {
            assert!(is_own(path), "{path}");
        }
        for path in ["python/notes.md", "world/map.json", "2024", "0/a.md", "notes", "app.py"] {
            assert!(!is_own(path), "{path}");
        }
    }
}
