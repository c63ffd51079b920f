//! Changes that have not landed, laid out so that later calls can see them.

use std::collections::{BTreeMap, HashMap};
use std::iter::successors;
use std::sync::Arc;
use std::time::SystemTime;

use paddock_policy::GuestPath;

use super::change_set::{ChangeSet, Content, Edit, Item};
use super::volume::{Kind, Meta, Time, split};

/// Changes that wait to land. A tree [with them](super::Tree::with_held) shows its guests the files
/// as they will be. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Held(Arc<Index>);

#[derive(Debug, Default)]
struct Index {
    changes: ChangeSet,
    /// By folder and then by name.
    entries: HashMap<String, BTreeMap<String, Entry>>,
    /// The time shown for what was written.
    modified: Time,
}

/// What the changes leave at a path.
#[derive(Clone, Debug)]
pub(super) enum Entry {
    Gone,
    Folder {
        mode: Option<u32>,
    },
    Created {
        content: Content,
        mode: Option<u32>,
    },
    /// It has the mode of the file that lies on disk at `from`.
    Rewritten {
        from: GuestPath,
        content: Content,
    },
    /// It is the file that lies on disk at `from`.
    Moved {
        from: GuestPath,
    },
}

impl Held {
    /// Lays out `changes`, which start from the files on disk.
    pub fn new(changes: ChangeSet) -> Self {
        let edits = changes.edits().iter();
        let vacated = edits.clone().filter_map(|edit| Some((edit.ends().0?, Entry::Gone)));
        let mut entries: HashMap<_, BTreeMap<_, _>> = HashMap::new();
        for (path, entry) in vacated.chain(edits.filter_map(arrival)) {
            let (folder, name) = split(path.as_str());
            entries.entry(folder.to_owned()).or_default().insert(name.to_owned(), entry);
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let modified = (now.as_secs().cast_signed(), now.subsec_nanos().into());
        Self(Arc::new(Index { changes, entries, modified }))
    }

    /// Whether both are clones of one.
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The changes.
    pub fn changes(&self) -> &ChangeSet {
        &self.0.changes
    }

    /// Whether what lies on disk at `path` is replaced or removed.
    pub fn covers(&self, path: &GuestPath) -> bool {
        self.get(path).is_some()
    }

    /// `None` leaves it to the disk. Nothing lies below what is no longer a folder.
    pub(super) fn get(&self, path: &GuestPath) -> Option<&Entry> {
        fn parent<'a>(path: &&'a str) -> Option<&'a str> {
            Some(path.rsplit_once('/')?.0)
        }
        let own = |path: &str| {
            let (folder, name) = split(path);
            self.0.entries.get(folder)?.get(name)
        };
        own(path.as_str()).or_else(|| {
            let mut above = successors(parent(&path.as_str()), parent).filter_map(own);
            above.any(|entry| !matches!(entry, Entry::Folder { .. })).then_some(&Entry::Gone)
        })
    }

    /// What the changes leave in `folder`, by name.
    pub(super) fn entries(&self, folder: &GuestPath) -> Option<&BTreeMap<String, Entry>> {
        self.0.entries.get(folder.as_str())
    }

    /// Describes an entry that is not on disk.
    pub(super) fn meta(&self, kind: Kind, size: u64) -> Meta {
        let (modified, changed) = (self.0.modified, self.0.modified);
        Meta {
            kind,
            device: 0,
            inode: 0,
            links: 1,
            mode: 0,
            owner: (0, 0),
            size,
            modified,
            changed,
        }
    }
}

impl Entry {
    pub(super) fn kind(&self) -> Option<Kind> {
        match self {
            Self::Gone => None,
            Self::Folder { .. } => Some(Kind::Folder),
            Self::Created { .. } | Self::Rewritten { .. } | Self::Moved { .. } => Some(Kind::File),
        }
    }
}

fn arrival(edit: &Edit) -> Option<(&GuestPath, Entry)> {
    let entry = match edit.clone() {
        Edit::Delete(_) => return None,
        Edit::Create(Item { mode, content: None, .. }) => Entry::Folder { mode },
        Edit::Create(Item { mode, content: Some(content), .. }) => Entry::Created { content, mode },
        Edit::Rewrite { from, after, .. } => Entry::Rewritten { from, content: after },
        Edit::Move { from, .. } => Entry::Moved { from },
    };
    Some((edit.path(), entry))
}
