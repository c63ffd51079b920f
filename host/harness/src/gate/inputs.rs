//! The files that a call looked at, to tell later whether its result still holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use paddock_agent::run::{Event, Goal};
use paddock_policy::GuestPath;
use paddock_sandbox::files::Tree;

use super::case::Case;
use super::lock;

/// How many paths of a call are watched while its result is in the context.
const ON_RECORD: usize = 64;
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
            None if has_model && case.tool().read_only => ON_RECORD,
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

    /// Puts them on record, for the loop to tell a repeat from a fresh look and old text from new.
    pub(super) fn record(&self, case: &Case) {
        record(case, &lock(&self.seen));
    }

    /// All of them, unless there were too many to keep.
    pub(super) fn complete(&self) -> Option<Fingerprints> {
        Some(lock(&self.seen).clone()).filter(|seen| seen.len() < self.capacity)
    }
}

pub(super) fn record(case: &Case, inputs: &Fingerprints) {
    if !inputs.is_empty() && case.tool().read_only {
        // The files that were read matter most, so they come before folders and misses.
        let read: BTreeSet<_> = case.read(|call| call.files_read().cloned().collect());
        let (files, others): (Vec<_>, Vec<_>) =
            inputs.clone().into_iter().partition(|(path, _)| read.contains(path));
        case.recorder.record(Event::Sourced(
            case.id,
            files.into_iter().chain(others).take(ON_RECORD).collect(),
        ));
    }
}

/// The paths whose fingerprint is no longer what it was.
pub(super) fn changed<'a>(
    tree: &Tree,
    inputs: &'a Fingerprints,
) -> impl Iterator<Item = &'a GuestPath> {
    inputs.iter().filter(|(path, then)| tree.fingerprint(path) != **then).map(|(path, _)| path)
}
