//! Whether the guest may see, read or write a path.

use paddock_policy::{GuestPath, Visibility};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::Files;
use super::resolve::{Found, Intent, Place, SEALED};
use crate::Ruling;
use crate::files::fault::{Attempt, Fault, Halted};
use crate::files::stage::MAX_SIGHTINGS;
use crate::files::tree::Zone;
use crate::files::volume::{Kind, Meta};

pub(super) const NOT_PLAIN: &str = "links, FIFOs, sockets and devices cannot be opened or changed";

impl Files {
    /// How much of `path` the guest may know, without a look at it.
    pub(super) fn visibility_of(&self, path: &GuestPath) -> Visibility {
        match self.tree.zone(path) {
            Zone::Scratch => Visibility::Granted,
            _ if self.protection.seals(path) => Visibility::Hidden,
            Zone::State if self.tree.locate(path).is_some() => Visibility::Granted,
            Zone::State => Visibility::Hidden,
            Zone::Shared => self.guard.visibility(path),
        }
    }

    pub(super) fn judge_sight(
        &mut self,
        path: &GuestPath,
        intent: Intent,
    ) -> Result<Visibility, Fault> {
        match self.visibility_of(path) {
            Visibility::Hidden if self.protection.seals(path) => {
                Err(intent(path.clone()).forbidden(SEALED))
            }
            // Runtimes inspect their preopen as they start, even with no grant at all.
            Visibility::Hidden if path.is_root() => Ok(Visibility::Passage),
            Visibility::Hidden => Err(intent(path.clone()).ungranted()),
            sight => {
                if self.tree.zone(path) == Zone::State
                    && !std::mem::replace(&mut self.used_state, true)
                {
                    self.guard.uses_state();
                }
                Ok(sight)
            }
        }
    }

    /// Whether a change to `path` may be staged.
    pub(super) fn judge_write(&self, path: &GuestPath) -> Result<(), Fault> {
        self.judge_change(path, |path| self.guard.may_write(path))
    }

    /// The sandbox's own rules for a change, and then whether it is `granted`.
    pub(super) fn judge_change(
        &self,
        path: &GuestPath,
        granted: impl Fn(&GuestPath) -> bool,
    ) -> Result<(), Fault> {
        let attempt = || Attempt::Write(path.clone());
        let zone = self.tree.zone(path);
        if self.tree.is_anchor(path) {
            Err(attempt().forbidden("the root, the mounts, /tmp and /.state stay where they are"))
        } else if zone == Zone::Scratch {
            Ok(())
        } else if self.read_only {
            Err(attempt().forbidden("the tool declares that it is read-only"))
        } else if self.protection.freezes(path) {
            Err(attempt().forbidden("it controls Paddock or git, so no plugin may change it"))
        } else if zone == Zone::Shared && !granted(path) {
            Err(attempt().ungranted())
        } else if !self.first_seen.has_room_for(path) {
            Err(attempt()
                .forbidden(&format!("the call looked at {MAX_SIGHTINGS} other paths first")))
        } else {
            Ok(())
        }
    }

    /// Asks the guard before the guest learns about a file, by each name that led to it.
    pub(super) async fn judge_read(&mut self, place: &Place) -> Result<(), Fault> {
        let origin = match &place.found {
            Found::Disk(Meta { kind: Kind::File, .. }) => &place.path,
            Found::File(inode) => match inode.unwritten() {
                Some(origin) => &origin.path,
                None => return Ok(()),
            },
            _ => return Ok(()),
        };
        for name in [place.alias.as_ref(), Some(origin)].into_iter().flatten() {
            if self.tree.zone(name) == Zone::Shared {
                match self.guard.read(name).await {
                    Ruling::Allow => {}
                    Ruling::Refuse => return Err(ErrorCode::Access.into()),
                    Ruling::Halt => return Err(Fault::Halt(Halted)),
                }
            }
        }
        Ok(())
    }
}
