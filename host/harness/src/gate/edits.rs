//! Tells a run's own edits from anyone else's, so that they rewrite nothing in its context.

use std::collections::BTreeMap;

use paddock_agent::knowledge::version;
use paddock_agent::run::{Edit, Run};
use paddock_policy::{Change, ChangeKind, GuestPath};
use paddock_sandbox::files::{ChangeSet, Reader, Tree};

/// No larger file is indexed.
const MAX_MOVED: u64 = 4 << 20;

/// The files that the model has read and that a commit is about to change.
pub(super) struct Edits(BTreeMap<GuestPath, Edit>);

impl Edits {
    /// The paths whose content the context of `run` may hold.
    pub(super) fn watched(run: &Run) -> Vec<GuestPath> {
        let read = run.calls.iter().flat_map(|call| call.inputs.keys()).chain(run.past_inputs());
        read.chain(run.seen_versions().map(|(path, _)| path)).cloned().collect()
    }

    /// Looks at those of the `watched` files that `changes` touch, before the commit.
    pub(super) fn before(tree: &Tree, changes: &ChangeSet, watched: Vec<GuestPath>) -> Self {
        let mut edits = BTreeMap::new();
        for path in watched {
            let touching = changes.contents().find(|(change, ..)| touches(change, &path));
            let Some((change, before, after)) = touching else { continue };
            edits.entry(path).or_insert_with_key(|path| {
                let mut edit = Edit::default();
                edit.fingerprints.0 = tree.fingerprint(path);
                // A move carries no content.
                let on_disk =
                    || Reader::new(tree).read(path, MAX_MOVED).ok().map(|it| version(&it));
                edit.versions.0 = before.map(version).or_else(on_disk).unwrap_or_default();
                edit.versions.1 =
                    after.filter(|_| change.path == *path).map(version).unwrap_or_default();
                edit
            });
        }
        Self(edits)
    }

    /// Looks at them again, after it.
    pub(super) fn after(mut self, tree: &Tree) -> BTreeMap<GuestPath, Edit> {
        self.0.iter_mut().for_each(|(path, edit)| edit.fingerprints.1 = tree.fingerprint(path));
        self.0
    }

    /// The same, for changes that are held. The index keeps its version of a file until they land.
    pub(super) fn after_holding(mut self, tree: &Tree) -> BTreeMap<GuestPath, Edit> {
        self.0.values_mut().for_each(|edit| edit.versions = Default::default());
        self.after(tree)
    }
}

fn touches(change: &Change, path: &GuestPath) -> bool {
    change.path == *path
        || matches!(&change.kind, ChangeKind::Moved { from } if path.below(from).is_some())
}
