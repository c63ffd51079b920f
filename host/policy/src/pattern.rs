//! Patterns over guest paths, and the names that no wildcard reaches.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::str::FromStr;

use unicode_normalization::UnicodeNormalization;

use crate::glob::{Glob, Reach, Segment};
use crate::syntax::written_as_text;
use crate::{GuestPath, SyntaxError};

/// An entry of `read`, `write`, `hide` or `public`.
///
/// Patterns start at the workspace, with or without `/` or `./`. One that ends in a plain name or
/// in `/` takes in everything below. `*`, `?`, `[a-z]` and `{a,b}` stay within one name, `**` is
/// any number of folders, and `\` makes the next character plain.
#[derive(Clone, Debug)]
pub struct PathPattern {
    text: String,
    granted: Glob,
    /// With everything below, as written and folded: a negated class can match either alone.
    hidden: [Glob; 2],
}

written_as_text!(PathPattern);

impl FromStr for PathPattern {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        Self::parse(text).map_err(|problem| SyntaxError::new(text, "a path pattern", problem))
    }
}

impl PathPattern {
    fn parse(text: &str) -> Result<Self, &'static str> {
        if text.is_empty() {
            return Err("it is empty; write `**` for the whole workspace");
        } else if text.len() > 2 * GuestPath::MAX_BYTES || text.contains('\0') {
            return Err("it is longer than 8,192 bytes or holds a NUL character");
        } else if text.contains("://") {
            return Err("URLs are granted under `http`");
        } else if text.starts_with('!') {
            return Err("there is no negation; list the exception under `hide`");
        } else if text == "~" || text.starts_with("~/") || text.split('/').any(|s| s == "..") {
            return Err("it leaves the workspace; add the outside folder under `mounts` instead");
        }
        let written = segments(text)?;
        let folded = segments(&fold(text)).unwrap_or_else(|_| written.clone());
        let and_below = |segments: &[Segment]| Glob::new([segments, &[Segment::AnyDepth]].concat());
        let hidden = [and_below(&written)?, and_below(&folded)?];
        let granted = match written.last() {
            Some(Segment::Wildcard(_)) if !text.ends_with('/') => Glob::new(written)?,
            _ => hidden[0].clone(),
        };
        Ok(Self { text: text.to_owned(), granted, hidden })
    }

    /// Whether this pattern, as a grant, takes in `path`.
    pub fn covers(&self, path: &GuestPath) -> bool {
        self.reach(path) == Reach::Matched
    }

    /// Whether it takes in `folder` and everything below.
    pub(crate) fn covers_all_of(&self, folder: &GuestPath) -> bool {
        self.granted.is_open_ended() && self.covers(folder)
    }

    /// Whether `path` can be read off the pattern itself.
    pub(crate) fn spells(&self, path: &GuestPath) -> bool {
        self.granted.spells(path.segments())
    }

    pub(crate) fn reach(&self, path: &GuestPath) -> Reach {
        self.granted.reach(path.segments(), is_sensitive)
    }

    /// Whether this pattern, under `hide`, hides `path`, whose [`fold`] is `folded`.
    pub(crate) fn hides(&self, path: &GuestPath, folded: &str) -> bool {
        self.hidden
            .iter()
            .zip([path.as_str(), folded])
            .any(|(glob, path)| glob.reach(path.split_terminator('/'), |_| false) == Reach::Matched)
    }

    /// The text of the narrowest pattern that covers `path`.
    pub(crate) fn naming(path: &GuestPath) -> String {
        if path.is_root() {
            return "**".to_owned();
        }
        let mut text = String::new();
        for c in path.as_str().chars() {
            if "\\*?[]{}".contains(c) || (text.is_empty() && "!~".contains(c)) {
                text.push('\\');
            }
            text.push(c);
        }
        text
    }
}

fn segments(text: &str) -> Result<Vec<Segment>, &'static str> {
    text.split('/').filter(|name| !matches!(*name, "" | ".")).map(Segment::parse).collect()
}

const IGNORED_BY_HFS: [RangeInclusive<char>; 4] = [
    '\u{200c}'..='\u{200f}',
    '\u{202a}'..='\u{202e}',
    '\u{206a}'..='\u{206f}',
    '\u{feff}'..='\u{feff}',
];

/// One spelling for all the names that some filesystem takes for the same.
pub(crate) fn fold(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        let ignored = |c: &char| IGNORED_BY_HFS.iter().any(|range| range.contains(c));
        // The round trip through upper case joins `ß` with `ss`.
        let lower = text.nfd().filter(|c| !ignored(c)).flat_map(char::to_lowercase);
        lower.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        text.to_ascii_lowercase().into()
    } else {
        text.into()
    }
}

/// Whether a file or folder of this name stays hidden unless a grant names it literally.
pub(crate) fn is_sensitive(name: &str) -> bool {
    const NAMES: [&str; 7] =
        [".git", ".ssh", ".gnupg", ".aws", ".netrc", ".pgpass", ".git-credentials"];
    // Those of a workspace inside this one. Its own are sealed by the sandbox.
    const WORKSPACE: [&str; 4] = [".paddock", "paddock.yaml", "paddock.yml", "paddock.lock"];
    const SSH_KEYS: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
    let name = fold(name);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    name.starts_with(".env")
        || NAMES.contains(&&*name)
        || WORKSPACE.contains(&&*name)
        || matches!(extension, "pem" | "key" | "p8" | "p12" | "pfx" | "ppk" | "jks" | "keystore")
        || (extension != "pub" && SSH_KEYS.iter().any(|key| name.starts_with(key)))
}
