//! The files that a call looked at, to tell later whether its result still holds.

use std::collections::{BTreeMap, BTreeSet};

use paddock_agent::run::{Event, Goal};
use paddock_policy::GuestPath;
use paddock_sandbox::files::{Fingerprinter, Tree};
use parking_lot::Mutex;

use super::context::CallContext;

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
    pub(super) fn for_call(context: &CallContext) -> Self {
        let has_model = context.recorder.read(|run| matches!(run.start.goal, Goal::Task(_)));
        let capacity = match context.tool().cache_for {
            Some(_) => FOR_THE_CACHE,
            None if has_model && context.tool().read_only => ON_RECORD,
            None => 0,
        };
        Self { tree: context.tree(), capacity, seen: Mutex::default() }
    }

    pub(super) fn add(&self, path: &GuestPath) {
        let mut seen = self.seen.lock();
        if seen.len() < self.capacity && !seen.contains_key(path) {
            seen.insert(path.clone(), self.tree.fingerprint(path));
        }
    }

    /// Puts them on record, for the loop to tell a repeat from a fresh look and old text from new.
    pub(super) fn record(&self, context: &CallContext) {
        record(context, &self.seen.lock());
    }

    /// All of them, unless there were too many to keep.
    pub(super) fn complete(&self) -> Option<Fingerprints> {
        Some(self.seen.lock().clone()).filter(|seen| seen.len() < self.capacity)
    }
}

pub(super) fn record(context: &CallContext, inputs: &Fingerprints) {
    if !inputs.is_empty() && context.tool().read_only {
        // The files that were read matter most, so they come before folders and misses.
        let read: BTreeSet<_> = context.read(|call| call.files_read().cloned().collect());
        let (files, others): (Vec<_>, Vec<_>) =
            inputs.clone().into_iter().partition(|(path, _)| read.contains(path));
        context.recorder.record(Event::Sourced(
            context.id,
            files.into_iter().chain(others).take(ON_RECORD).collect(),
        ));
    }
}

/// The paths whose fingerprint is no longer what it was.
pub(super) fn changed<'a>(
    tree: &Tree,
    inputs: &'a Fingerprints,
    now: &mut Fingerprinter,
) -> impl Iterator<Item = &'a GuestPath> {
    inputs.iter().filter(|(path, then)| now.fingerprint(tree, path) != **then).map(|(path, _)| path)
}
