//! The reads and listings of a call that are too many to record one by one.

use std::collections::HashSet;

use paddock_agent::run::Deed;
use paddock_policy::{Action, Decision, GuestPath};

use crate::text::counted;

/// How many accesses of a call are recorded before its allowed reads and listings are only counted.
pub(super) const LISTED: usize = 256;
/// The most files and folders that one call may read, which bounds what is kept of them in memory.
pub(super) const MAX_READS: usize = 1_000_000;

/// What was allowed, and is not on record.
#[derive(Default)]
pub(super) struct UnlistedReads {
    files: HashSet<GuestPath>,
    folders: HashSet<GuestPath>,
}

impl UnlistedReads {
    pub(super) fn add_file(&mut self, path: GuestPath) {
        self.files.insert(path);
    }

    pub(super) fn add_folder(&mut self, path: GuestPath) {
        self.folders.insert(path);
    }

    pub(super) fn len(&self) -> usize {
        self.files.len() + self.folders.len()
    }

    /// Every one of them.
    pub(super) fn deeds(&self) -> impl Iterator<Item = Deed> {
        let files = self.files.iter().map(|path| Deed::Action(Action::Read { path: path.clone() }));
        files.chain(self.folders.iter().cloned().map(Deed::List))
    }

    /// What goes on record: the files that `output` names, since an answer may cite those, and a
    /// count of the rest.
    pub(super) fn summarize(&self, output: &str) -> Vec<(Deed, Decision)> {
        if self.len() == 0 {
            return Vec::new();
        }
        let words =
            output.split(['\n', ':', '"']).filter_map(|it| GuestPath::parse(it.trim()).ok());
        let mut seen = HashSet::new();
        let named = words.filter(|path| self.files.contains(path) && seen.insert(path.clone()));
        let mut deeds: Vec<_> =
            named.take(LISTED).map(|path| Deed::Action(Action::Read { path })).collect();
        let (files, folders) = (self.files.len() - deeds.len(), self.folders.len());
        if files + folders > 0 {
            let [files, folders] = [(files, "more file"), (folders, "more folder")]
                .map(|(count, noun)| counted(count, noun));
            deeds.push(Deed::Other(format!("{files} and {folders} in {}", self.common_folder())));
        }
        deeds.into_iter().map(|deed| (deed, Decision::unlisted_reads())).collect()
    }

    /// The innermost folder that holds them all.
    fn common_folder(&self) -> GuestPath {
        let mut paths = self.files.iter().chain(&self.folders);
        let mut common = paths.next().and_then(GuestPath::parent).unwrap_or_default();
        for path in paths {
            while path.below(&common).is_none() {
                common = common.parent().unwrap_or_default();
            }
        }
        common
    }
}
