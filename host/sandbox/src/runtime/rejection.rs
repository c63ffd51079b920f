//! A [`LoadError`] on its way from another process, which the file may have taken over.

use serde::{Deserialize, Serialize};

use super::{KIB, LoadError, bounded, host, text};

/// The most of a problem's text that is believed.
const MAX_TEXT: usize = 4 * KIB;

/// It cannot blame the host, since that would stop the other plugins from loading too.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Rejection {
    Invalid(String),
    UnknownImports(#[serde(deserialize_with = "bounded::list")] Vec<String>),
    Manifest(String),
}

impl From<LoadError> for Rejection {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::UnknownImports(names) => Self::UnknownImports(names),
            LoadError::Manifest(problem) => Self::Manifest(problem),
            other => Self::Invalid(other.to_string()),
        }
    }
}

impl From<Rejection> for LoadError {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Invalid(problem) => Self::Invalid(text::shorten(&problem, MAX_TEXT)),
            Rejection::UnknownImports(names) => host::unknown_imports(names),
            Rejection::Manifest(problem) => Self::Manifest(text::shorten(&problem, MAX_TEXT)),
        }
    }
}
