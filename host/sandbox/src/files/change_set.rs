//! The net effect of a call, with all that is needed to show it, land it and undo it.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use paddock_policy::{Change, ChangeKind, GuestPath};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::volume::Time;

const VERSION: u32 = 1;
/// The guest path of a plugin's private folder.
pub(super) const STATE: &str = ".state";

/// A frozen diff. Clones share its content.
///
/// A folder moves as its entries: its files are moved, its folders created and deleted. A move onto
/// a file that exists is a deletion and a move.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ChangeSet {
    edits: Vec<Edit>,
}

/// Why stored bytes are not a [`ChangeSet`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// They have a format that this version does not know.
    #[error("the stored diff has format {0}, which needs a newer Paddock")]
    Newer(u32),
    /// They are not what [`ChangeSet::to_bytes`] wrote.
    #[error("the stored diff is damaged: {0}")]
    Damaged(String),
}

/// The edits of a set take effect together: every source is vacated before any target is filled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Edit {
    Create(Item),
    Delete(Item),
    /// New content, at the same path or another.
    Rewrite {
        from: GuestPath,
        to: GuestPath,
        before: Content,
        after: Content,
    },
    /// The same content at another path.
    Move {
        from: GuestPath,
        to: GuestPath,
        size: u64,
        proof: ContentCheck,
    },
}

/// A whole file or an empty folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Item {
    pub(super) path: GuestPath,
    /// `None` leaves it to the umask.
    pub(super) mode: Option<u32>,
    /// `None` for a folder.
    pub(super) content: Option<Content>,
}

/// How a moved file is recognised without its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ContentCheck {
    Sha256(String),
    /// For a file too large to hash in good time. A move keeps this time.
    Modified(Time),
}

/// A file's bytes, stored as base64.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Content(pub(super) Bytes);

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    edits: T,
}

impl ChangeSet {
    pub(super) fn new(mut edits: Vec<Edit>) -> Self {
        edits.sort_by(|a, b| a.order().cmp(&b.order()));
        Self { edits }
    }

    pub(super) fn edits(&self) -> &[Edit] {
        &self.edits
    }

    /// Whether landing it would do nothing.
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// What it does, in the order of the paths.
    pub fn changes(&self) -> Vec<Change> {
        self.edits.iter().map(Edit::change).collect()
    }

    /// Each change with the content before and after. A folder has neither, nor has a file that is
    /// moved without being edited.
    pub fn contents(&self) -> impl Iterator<Item = (Change, Option<&[u8]>, Option<&[u8]>)> {
        self.edits.iter().map(|edit| {
            let (before, after) = edit.contents();
            (edit.change(), before.map(Content::bytes), after.map(Content::bytes))
        })
    }

    /// Whether `change` creates or deletes a file that its owner may execute.
    pub fn is_executable(&self, change: &Change) -> bool {
        let is_created = change.kind == ChangeKind::Created;
        let place = self.edits.binary_search_by(|it| it.order().cmp(&(&change.path, is_created)));
        matches!(
            place.map(|place| &self.edits[place]),
            Ok(Edit::Create(item) | Edit::Delete(item)) if item.mode.is_some_and(|it| it & 0o100 != 0)
        )
    }

    /// The change set that undoes this one. Its commit is refused where later work is in the way.
    #[must_use]
    pub fn inverse(&self) -> Self {
        Self::new(self.edits.iter().cloned().map(Edit::inverse).collect())
    }

    /// The changes that pass `keep`.
    #[must_use]
    pub fn filter(&self, mut keep: impl FnMut(&Change) -> bool) -> Self {
        Self { edits: self.edits.iter().filter(|edit| keep(&edit.change())).cloned().collect() }
    }

    /// The changes that touch none of `paths`, nor anything below them.
    #[must_use]
    pub fn without(&self, paths: &[GuestPath]) -> Self {
        let is_below = |end: &GuestPath| paths.iter().any(|path| end.below(path).is_some());
        let is_clear = |edit: &&Edit| {
            let (from, to) = edit.ends();
            !from.into_iter().chain(to).any(is_below)
        };
        Self { edits: self.edits.iter().filter(is_clear).cloned().collect() }
    }

    /// The changes to the workspace and its mounts, less those to `/.state`.
    #[must_use]
    pub fn without_state(&self) -> Self {
        self.filter(|change| change.path.segments().next() != Some(STATE))
    }

    /// The bytes of old and new content that it holds.
    pub fn size(&self) -> u64 {
        let contents = self.edits.iter().flat_map(|edit| <[_; 2]>::from(edit.contents()));
        contents.flatten().map(Content::size).sum()
    }

    /// A versioned form for storage. Equal change sets give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(&Stored { version: VERSION, edits: &self.edits })
            .expect("an edit holds only texts and whole numbers")
    }

    /// Reads what [`Self::to_bytes`] wrote.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, DecodeError> {
        let damaged = |error: serde_json::Error| DecodeError::Damaged(error.to_string());
        let head: Stored<de::IgnoredAny> = serde_json::from_slice(bytes).map_err(damaged)?;
        if head.version > VERSION {
            return Err(DecodeError::Newer(head.version));
        }
        let stored: Stored<Vec<Edit>> = serde_json::from_slice(bytes).map_err(damaged)?;
        Ok(Self::new(stored.edits))
    }
}

impl Edit {
    /// The path that it vacates and the path that it fills.
    pub(super) fn ends(&self) -> (Option<&GuestPath>, Option<&GuestPath>) {
        match self {
            Self::Create(item) => (None, Some(&item.path)),
            Self::Delete(item) => (Some(&item.path), None),
            Self::Rewrite { from, to, .. } | Self::Move { from, to, .. } => (Some(from), Some(to)),
        }
    }

    /// The path that it fills or, for a deletion, vacates.
    pub(super) fn path(&self) -> &GuestPath {
        match self {
            Self::Create(item) | Self::Delete(item) => &item.path,
            Self::Rewrite { to, .. } | Self::Move { to, .. } => to,
        }
    }

    /// By path, with a deletion before whatever takes its place.
    fn order(&self) -> (&GuestPath, bool) {
        (self.path(), self.ends().1.is_some())
    }

    pub(super) fn contents(&self) -> (Option<&Content>, Option<&Content>) {
        match self {
            Self::Create(item) => (None, item.content.as_ref()),
            Self::Delete(item) => (item.content.as_ref(), None),
            Self::Rewrite { before, after, .. } => (Some(before), Some(after)),
            Self::Move { .. } => (None, None),
        }
    }

    fn change(&self) -> Change {
        let whole = |item: &Item, kind| Change {
            path: item.path.clone(),
            kind,
            size: item.content.as_ref().map_or(0, Content::size),
            folder: item.content.is_none(),
        };
        let carried = |from: &GuestPath, to: &GuestPath, size| {
            let moved = || ChangeKind::Moved { from: from.clone() };
            let kind = if from == to { ChangeKind::Changed } else { moved() };
            Change { path: to.clone(), kind, size, folder: false }
        };
        match self {
            Self::Create(item) => whole(item, ChangeKind::Created),
            Self::Delete(item) => whole(item, ChangeKind::Deleted),
            Self::Rewrite { from, to, after, .. } => carried(from, to, after.size()),
            Self::Move { from, to, size, .. } => carried(from, to, *size),
        }
    }

    fn inverse(self) -> Self {
        match self {
            Self::Create(item) => Self::Delete(item),
            Self::Delete(item) => Self::Create(item),
            Self::Rewrite { from, to, before, after } => {
                Self::Rewrite { from: to, to: from, before: after, after: before }
            }
            Self::Move { from, to, size, proof } => Self::Move { from: to, to: from, size, proof },
        }
    }
}

impl Content {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub(super) fn size(&self) -> u64 {
        self.0.len() as u64
    }
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = String::deserialize(from)?;
        BASE64_STANDARD.decode(text).map(Self::from).map_err(de::Error::custom)
    }
}
