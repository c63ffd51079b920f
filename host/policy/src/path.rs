//! Paths in the one tree that the model, the plugin and the policy share.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A path below the guest's root, without `.`, `..`, empty segments or a leading slash.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
pub struct GuestPath(String);

/// Why a text is not a [`GuestPath`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PathError {
    /// A `..` climbs above the root.
    #[error("the path leaves the workspace; add the outside folder under `mounts` instead")]
    Escapes,
    /// No file name can hold a NUL.
    #[error("the path holds a NUL character")]
    Nul,
    /// Past [`GuestPath::MAX_BYTES`] or [`GuestPath::MAX_DEPTH`].
    #[error("the path is longer than 4,096 bytes or deeper than 128 folders")]
    TooLong,
}

impl GuestPath {
    /// The longest path, in bytes.
    pub const MAX_BYTES: usize = 4096;
    /// The most segments in a path.
    pub const MAX_DEPTH: usize = 128;

    /// The workspace itself.
    pub fn root() -> Self {
        Self::default()
    }

    /// Reads `text` from the root, with or without a leading slash.
    pub fn parse(text: &str) -> Result<Self, PathError> {
        Self::root().join(text)
    }

    /// Appends `relative`, resolving `.` and `..` by their spelling alone.
    pub fn join(&self, relative: &str) -> Result<Self, PathError> {
        if relative.len() > Self::MAX_BYTES {
            return Err(PathError::TooLong);
        }
        if relative.contains('\0') {
            return Err(PathError::Nul);
        }
        let mut segments: Vec<&str> = self.segments().collect();
        for segment in relative.split('/') {
            match segment {
                "" | "." => {}
                ".." => drop(segments.pop().ok_or(PathError::Escapes)?),
                name => segments.push(name),
            }
        }
        let path = segments.join("/");
        if path.len() > Self::MAX_BYTES || segments.len() > Self::MAX_DEPTH {
            return Err(PathError::TooLong);
        }
        Ok(Self(path))
    }

    /// The folder that holds this path; the root has none.
    pub fn parent(&self) -> Option<Self> {
        let parent = self.0.rsplit_once('/').map_or("", |(parent, _)| parent);
        (!self.is_root()).then(|| Self(parent.to_owned()))
    }

    /// The last segment; the root has none.
    pub fn file_name(&self) -> Option<&str> {
        self.segments().next_back()
    }

    /// The names from the root down.
    pub fn segments(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.0.split_terminator('/')
    }

    /// What is left below `folder`, if this is `folder` or lies inside it.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.0.strip_prefix(&folder.0)?;
        if folder.is_root() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// Whether this is the workspace itself.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The path as rules see it: `notes/a.md`, or empty for the root.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for GuestPath {
    type Error = PathError;

    fn try_from(text: String) -> Result<Self, PathError> {
        Self::parse(&text)
    }
}

impl fmt::Display for GuestPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_root() { "." } else { &self.0 })
    }
}
