//! Creating folders, and removing and moving entries. Each either happens whole or not at all.

use paddock_policy::GuestPath;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::Files;
use super::judge::NOT_PLAIN;
use super::resolve::{Found, Place, Target};
use crate::Refusal;
use crate::files::fault::{Attempt, Fault};
use crate::files::quota::Exceeded;
use crate::files::stage::Staged;
use crate::files::tree::Zone;
use crate::files::volume::Kind;

const HOLDS_HIDDEN: &str = "it holds something hidden or protected, so it must stay where it is";
const ENTERS_STATE: &str = "until the review, a file can be copied to /.state but not moved there";
const LEAVES_STATE: &str = "a file cannot be moved out of /.state, only copied";

/// One entry of a move, judged and ready to stage.
struct Relocation {
    from: GuestPath,
    to: GuestPath,
    entry: Staged,
}

impl Files {
    pub(in crate::files) fn create_folder(&mut self, target: Target<'_>) -> Result<(), Fault> {
        let text = target.text.strip_suffix('/').unwrap_or(target.text);
        let (guard, read_only) = (self.guard.clone(), self.read_only);
        let granted = |path: &GuestPath| !read_only && guard.may_create_folder(path);
        let place = self.resolve_with(Target { text, ..target }, Attempt::Write, granted)?;
        let Found::Nothing = place.found else { return Err(ErrorCode::Exist.into()) };
        place.names().try_for_each(|name| self.judge_change(name, granted))?;
        self.put(&place.path, Staged::Folder { mode: None })
    }

    pub(in crate::files) fn remove_file(&mut self, target: Target<'_>) -> Result<(), Fault> {
        let place = self.resolve(target, Attempt::Write)?;
        if let Found::Folder { .. } = place.found {
            return Err(ErrorCode::IsDirectory.into());
        }
        self.prepare_removal(&place)?;
        self.put(&place.path, Staged::Gone)
    }

    pub(in crate::files) fn remove_folder(&mut self, target: Target<'_>) -> Result<(), Fault> {
        let place = self.resolve(target, Attempt::Write)?;
        if let Found::File(_) | Found::Disk(_) = place.found {
            return Err(ErrorCode::NotDirectory.into());
        }
        self.prepare_removal(&place)?;
        self.put(&place.path, Staged::Gone)
    }

    pub(in crate::files) async fn rename(
        &mut self,
        from: Target<'_>,
        to: Target<'_>,
    ) -> Result<(), Fault> {
        let wants_folder = to.wants_folder();
        let (from, to) = (self.resolve(from, Attempt::Write)?, self.resolve(to, Attempt::Write)?);
        let is_folder = |place: &Place| matches!(place.found, Found::Folder { .. });
        match (&from.found, &to.found) {
            (Found::Nothing, _) => Err(ErrorCode::NoEntry),
            _ if from.path == to.path => return Ok(()),
            _ if to.path.below(&from.path).is_some() => Err(ErrorCode::Invalid),
            _ if from.path.below(&to.path).is_some() => Err(ErrorCode::NotEmpty),
            _ if wants_folder && !is_folder(&from) => Err(ErrorCode::NotDirectory),
            (_, Found::Nothing) => Ok(()),
            _ if is_folder(&from) == is_folder(&to) => Ok(()),
            _ if is_folder(&to) => Err(ErrorCode::IsDirectory),
            _ => Err(ErrorCode::NotDirectory),
        }?;
        let source = from.path.clone();
        let moves = self.plan_move(from, &to).await?;
        if !matches!(to.found, Found::Nothing) {
            self.prepare_removal(&to)?;
        }
        let cost = moves.iter().map(|step| self.cost_of_touching([&step.from, &step.to])).sum();
        self.quota.files.spend(cost).map_err(|e| e.by(Attempt::Write(source)))?;
        // Whatever moves to /tmp may be replaced, and is then kept for undo.
        for step in moves.iter().filter(|step| self.tree.zone(&step.to) == Zone::Scratch) {
            if let Staged::File(inode) = &step.entry {
                inode.keep_old(&self.quota).map_err(|e| e.by(Attempt::Write(step.from.clone())))?;
            }
        }
        for Relocation { from, to, entry } in moves {
            self.stage.set(&from, Staged::Gone);
            self.stage.set(&to, entry);
        }
        Ok(())
    }

    /// Judges both ends for `source` and for everything in it, and changes nothing yet.
    async fn plan_move(&mut self, source: Place, goal: &Place) -> Result<Vec<Relocation>, Fault> {
        let top = source.path.clone();
        let over = |exceeded: Exceeded| exceeded.by(Attempt::Write(top.clone()));
        let mut moves = Vec::new();
        let mut cost = 0;
        let mut ahead = vec![(source, goal.path.clone(), goal.alias.clone())];
        while let Some((from, to, to_alias)) = ahead.pop() {
            let entry = self.detach(&from)?;
            for name in to_alias.iter().chain([&to]) {
                self.judge_sight(name, Attempt::Write)?;
                self.judge_write(name)?;
            }
            if let Some(reason) = self.crossing(&entry, &to) {
                let refusal = Refusal::Sandbox(reason.to_owned());
                return Err(Fault::Refused(Attempt::Write(to), refusal, ErrorCode::CrossDevice));
            }
            self.look_up(&to, Attempt::Write)?;
            self.judge_read(&from).await?;
            if let Staged::Folder { .. } = entry {
                // Its names could be listed in /tmp, where the guard would not hear of it.
                self.list(&from.path)?;
                for inner in self.all_entries(&from.path)? {
                    let name = inner.file_name().unwrap_or_default();
                    let below = |path: &GuestPath| path.join(name).or(Err(ErrorCode::NameTooLong));
                    let goal = (below(&to)?, to_alias.as_ref().map(below).transpose()?);
                    let alias = from.alias.as_ref().map(below).transpose()?;
                    // A huge folder is refused before it has all been gathered.
                    cost += self.cost_of_touching([&inner, &goal.0]);
                    self.quota.files.check(cost).map_err(over)?;
                    let found = self.look_up(&inner, Attempt::Write)?;
                    ahead.push((Place { path: inner, alias, found }, goal.0, goal.1));
                }
            }
            moves.push(Relocation { from: from.path, to, entry });
        }
        Ok(moves)
    }

    /// Checks that what is at `place` may leave it, and gives it in the form that is staged.
    fn detach(&mut self, place: &Place) -> Result<Staged, Fault> {
        let attempt = || Attempt::Write(place.path.clone());
        let entry = match &place.found {
            Found::Nothing => return Err(ErrorCode::NoEntry.into()),
            &Found::Folder { mode } => Staged::Folder { mode },
            Found::File(inode) => Staged::File(inode.clone()),
            &Found::Disk(meta) if meta.kind == Kind::File => {
                Staged::File(self.inode_on_disk(&place.path, meta))
            }
            Found::Disk(_) => return Err(attempt().forbidden(NOT_PLAIN)),
        };
        place.names().try_for_each(|name| self.judge_write(name))?;
        if matches!(entry, Staged::Folder { .. }) && self.protection.lies_below(&place.path) {
            return Err(attempt().forbidden(HOLDS_HIDDEN));
        }
        Ok(entry)
    }

    /// Checks that what is at `place` may be deleted, and pays for keeping it.
    fn prepare_removal(&mut self, place: &Place) -> Result<(), Fault> {
        match self.detach(place)? {
            Staged::File(inode) => {
                inode.keep_old(&self.quota).map_err(|e| e.by(Attempt::Write(place.path.clone())))
            }
            _ if self.all_entries(&place.path)?.is_empty() => Ok(()),
            _ => Err(ErrorCode::NotEmpty.into()),
        }
    }

    /// The entries of a folder, provided that the guest may see every one.
    fn all_entries(&mut self, folder: &GuestPath) -> Result<Vec<GuestPath>, Fault> {
        let listing = self.visible_entries(folder)?;
        if listing.partial {
            return Err(Attempt::Write(folder.clone()).forbidden(HOLDS_HIDDEN));
        }
        Ok(listing.entries.into_keys().collect())
    }

    fn put(&mut self, path: &GuestPath, entry: Staged) -> Result<(), Fault> {
        let cost = self.cost_of_touching([path]);
        self.quota.files.spend(cost).map_err(|e| e.by(Attempt::Write(path.clone())))?;
        self.stage.set(path, entry);
        Ok(())
    }

    /// Why `entry` can only be copied to `to`, if it cannot be moved there.
    fn crossing(&self, entry: &Staged, to: &GuestPath) -> Option<&'static str> {
        let Staged::File(inode) = entry else { return None };
        match (self.tree.zone(&inode.origin.as_ref()?.path), self.tree.zone(to)) {
            // A diff shows no content for a move, and nobody was asked about what lies in `/.state`.
            (Zone::State, Zone::Shared) => Some(LEAVES_STATE),
            // Changes to `/.state` land at once, which would take the file before its review.
            (Zone::Shared, Zone::State) if self.tree.held().is_some() => Some(ENTERS_STATE),
            _ => None,
        }
    }
}
