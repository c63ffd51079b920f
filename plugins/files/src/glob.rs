//! Choosing files by name.

use globset::{GlobBuilder, GlobSet};

use crate::disk::Kind;
use crate::{Result, names, path};

/// A pattern such as `*.rs`, `src/**/*.{js,ts}` or `!*.lock`. Case does not count.
pub(crate) struct Glob {
    pattern: GlobSet,
    /// Whether it says what to leave out.
    is_negated: bool,
}

impl Glob {
    pub(crate) fn new(text: &str) -> Result<Self> {
        let (glob, is_negated) = text.strip_prefix('!').map_or((text, false), |it| (it, true));
        let depth = if glob.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let contents = if glob.ends_with('/') { "**" } else { "" };
        let glob =
            [depth, glob.trim_start_matches("./").trim_start_matches('/'), contents].concat();
        let pattern = GlobBuilder::new(&comparable(&glob))
            .literal_separator(true)
            .empty_alternates(true)
            .build()
            .and_then(|glob| GlobSet::new([glob]))
            .map_err(|error| {
                format!("glob is not valid: {}. Examples: *.md, src/**/*.js", error.kind())
            })?;
        Ok(Self { pattern, is_negated })
    }

    /// Whether it keeps an entry of a walk that began at `start`.
    pub(crate) fn keeps(&self, start: &str, path: &str) -> bool {
        // Models write a pattern from either folder.
        let spellings = [path::below(start, path), path.trim_start_matches('/')];
        spellings.iter().any(|path| self.pattern.is_match(comparable(path))) != self.is_negated
    }

    /// Whether an entry that it does not keep may still hold some that it does.
    pub(crate) fn looks_inside(&self, kind: Kind) -> bool {
        kind == Kind::Folder && !self.is_negated
    }
}

/// `globset` itself would fold the case of ASCII letters only.
fn comparable(text: &str) -> String {
    names::composed(text).to_lowercase()
}
