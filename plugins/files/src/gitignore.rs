//! What git would ignore.

use std::io::{self, Read};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::disk::{self, Kind};
use crate::{BOM, MIB, path};

/// Git's own folder, or the file that stands for it in a submodule.
pub(crate) const GIT: &str = ".git";
const GITIGNORE: &str = ".gitignore";
const EXCLUDE: &str = ".git/info/exclude";
/// How much of an ignore file is heeded.
const MAX_FILE: usize = MIB;

/// Git's character classes, which `globset` lacks.
const CLASSES: [(&str, &str); 6] = [
    ("[:alnum:]", "a-zA-Z0-9"),
    ("[:alpha:]", "a-zA-Z"),
    ("[:digit:]", "0-9"),
    ("[:lower:]", "a-z"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9a-fA-F"),
];

/// The rules of each folder on the way to where a walk is, outermost first.
pub(crate) struct Ignores(Vec<Rules>);

struct Rules {
    folder: String,
    patterns: Gitignore,
    /// The rules of the folders around a repository do not apply inside it.
    is_repository: bool,
}

impl Ignores {
    /// The rules of the folders above `folder`. `None` if they ignore the folder itself.
    pub(crate) fn above(folder: &str) -> Option<Self> {
        if path::is_top(folder) {
            return Some(Self(Vec::new()));
        }
        let (outer, _) = path::split(folder);
        let mut ignores = Self::above(outer)?;
        // A listing can show private names, and so make private a run that asked only for a
        // public folder. Finding that a file is absent does not.
        if disk::open(&path::join(outer, GITIGNORE)).is_ok() {
            ignores.enter(outer, &disk::list(outer).unwrap_or_default());
        }
        (!ignores.covers(folder, Kind::Folder)).then_some(ignores)
    }

    /// Adds the rules of a folder with these entries, until [`Self::leave`].
    pub(crate) fn enter(&mut self, folder: &str, entries: &[(String, Kind)]) {
        let kind = |sought| entries.iter().find(|(name, _)| name == sought).map(|(_, kind)| *kind);
        let exclude = (kind(GIT) == Some(Kind::Folder)).then_some(EXCLUDE);
        let own = (kind(GITIGNORE) == Some(Kind::File)).then_some(GITIGNORE);
        let mut builder = GitignoreBuilder::new(".");
        for text in [exclude, own].iter().flatten().flat_map(|name| read(folder, name)) {
            for line in text.trim_start_matches(BOM).lines() {
                // To git, a malformed pattern is one that matches nothing.
                builder.add_line(None, &as_glob(line)).ok();
            }
        }
        self.0.push(Rules {
            folder: folder.to_owned(),
            patterns: builder.build().unwrap_or_else(|_| Gitignore::empty()),
            is_repository: kind(GIT).is_some(),
        });
    }

    pub(crate) fn leave(&mut self) {
        self.0.pop();
    }

    /// Whether an entry of the innermost folder is ignored.
    pub(crate) fn covers(&self, path: &str, kind: Kind) -> bool {
        for Rules { folder, patterns, is_repository } in self.0.iter().rev() {
            let matched = patterns.matched(path::below(folder, path), kind == Kind::Folder);
            if !matched.is_none() || *is_repository {
                return matched.is_ignore();
            }
        }
        false
    }
}

fn read(folder: &str, name: &str) -> io::Result<String> {
    let mut bytes = Vec::new();
    disk::open(&path::join(folder, name))?.take(MAX_FILE as u64).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// One of git's patterns in the syntax of `globset`, where braces would list alternatives.
fn as_glob(line: &str) -> String {
    let mut glob = String::new();
    let mut is_escaped = false;
    for character in line.chars() {
        if matches!(character, '{' | '}') && !is_escaped {
            glob.push('\\');
        }
        is_escaped = character == '\\' && !is_escaped;
        glob.push(character);
    }
    CLASSES.iter().fold(glob, |glob, (class, ranges)| glob.replace(class, ranges))
}
