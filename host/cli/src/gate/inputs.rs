//! The files that a call looked at, to tell later whether its result still holds.

use std::collections::BTreeMap;
use std::sync::Mutex;

use paddock_agent::run::Goal;
use paddock_policy::GuestPath;
use paddock_sandbox::files::Tree;

use super::case::Case;
use super::lock;

/// How many paths are watched to tell a repeated call from a fresh look.
const FOR_REPEATS: usize = 32;
/// How many a cached result may depend on.
const FOR_THE_CACHE: usize = 20_000;

/// Each path with its fingerprint from before the guest saw it, also if it did not exist.
pub(super) type Fingerprints = BTreeMap<GuestPath, String>;

pub(super) struct Inputs {
    tree: Tree,
    capacity: usize,
    seen: Mutex<Fingerprints>,
}

impl Inputs {
    pub(super) fn for_case(case: &Case) -> Self {
        let has_model = case.recorder.read(|run| matches!(run.start.goal, Goal::Task(_)));
        let capacity = match case.tool().cache_for {
            Some(_) => FOR_THE_CACHE,
            None if has_model && case.tool().read_only => FOR_REPEATS,
            None => 0,
        };
        Self { tree: case.tool().plugin.tree.clone(), capacity, seen: Mutex::default() }
    }

    pub(super) fn add(&self, path: &GuestPath) {
        let mut seen = lock(&self.seen);
        if seen.len() < self.capacity && !seen.contains_key(path) {
            seen.insert(path.clone(), self.tree.fingerprint(path));
        }
    }

    pub(super) fn have_changed(&self) -> bool {
        !still_hold(&self.tree, &lock(&self.seen))
    }

    /// All of them, unless there were too many to keep.
    pub(super) fn complete(&self) -> Option<Fingerprints> {
        Some(lock(&self.seen).clone()).filter(|seen| seen.len() < self.capacity)
    }
}

pub(super) fn still_hold(tree: &Tree, fingerprints: &Fingerprints) -> bool {
    fingerprints.iter().all(|(path, then)| tree.fingerprint(path) == *then)
}
