//! The ceiling on files: what grants and `hide` leave within a plugin's reach.

use crate::glob::Reach;
use crate::pattern::{fold, is_sensitive};
use crate::{Basis, Decision, Grants, GuestPath, MissingGrant, PathPattern, Policy, Visibility};

impl Policy {
    /// How much of `path` the plugin may know, by grants and `hide` alone.
    pub fn visibility(&self, plugin: &str, path: &GuestPath) -> Visibility {
        let grants = self.grants(plugin);
        if is_state(path) {
            return if grants.state { Visibility::Granted } else { Visibility::Hidden };
        }
        match reach(grants.read.iter().chain(&grants.write), path) {
            Reach::Outside => Visibility::Hidden,
            _ if self.hides(grants, path) => Visibility::Hidden,
            Reach::OnTheWay => Visibility::Passage,
            Reach::Matched => Visibility::Granted,
        }
    }

    /// Whether the plugin may stage any change to `path`, by grants and `hide` alone.
    pub fn may_write(&self, plugin: &str, path: &GuestPath) -> bool {
        self.write_refusal(self.grants(plugin), path, Reach::Matched).is_none()
    }

    /// Whether the plugin may stage a new folder at `path`: within a write grant, or on the way
    /// to one.
    pub fn may_create_folder(&self, plugin: &str, path: &GuestPath) -> bool {
        self.write_refusal(self.grants(plugin), path, Reach::OnTheWay).is_none()
    }

    /// Whether a run can read `path` and not become private.
    pub fn is_public(&self, path: &GuestPath) -> bool {
        self.public.iter().any(|pattern| pattern.covers(path))
    }

    /// Whether a listing that shows `path` to the plugin makes a run private. A folder on the way
    /// to a grant gives nothing away, unless it took a wildcard to get there.
    pub fn is_private_entry(&self, plugin: &str, path: &GuestPath) -> bool {
        let Grants { read, write, .. } = self.grants(plugin);
        let is_signpost = || {
            self.visibility(plugin, path) == Visibility::Passage
                && read.iter().chain(write).any(|pattern| pattern.spells(path))
        };
        !(is_state(path) || self.is_public(path) || is_signpost())
    }

    /// Whether `path` is hidden from some plugin, or by its name, and so must stay out of an index.
    pub fn is_hidden_from_any(&self, path: &GuestPath) -> bool {
        let folded = fold(path.as_str());
        let own = self.plugins.values().flat_map(|grants| &grants.hide);
        path.segments().any(is_sensitive)
            || self.hide.iter().chain(own).any(|pattern| pattern.hides(path, &folded))
    }

    pub(crate) fn read_refusal(&self, grants: &Grants, path: &GuestPath) -> Option<Decision> {
        if is_state(path) {
            return (!grants.state).then(no_state);
        }
        if self.hides(grants, path) {
            return Some(hidden(path));
        }
        (reach(grants.read.iter().chain(&grants.write), path) != Reach::Matched)
            .then(|| not_granted("read", path, MissingGrant::Read))
    }

    /// Why `path` cannot be written, if the write grants fall short of `needed`.
    pub(crate) fn write_refusal(
        &self,
        grants: &Grants,
        path: &GuestPath,
        needed: Reach,
    ) -> Option<Decision> {
        if is_state(path) {
            return (!grants.state).then(no_state);
        }
        if path.segments().any(|name| fold(name) == ".git") {
            let reason =
                format!("{path} is part of a `.git` folder, which no grant makes writable");
            return Some(Decision::refused_by_sandbox(reason));
        }
        if self.hides(grants, path) {
            return Some(hidden(path));
        }
        (reach(&grants.write, path) < needed)
            .then(|| not_granted("write", path, MissingGrant::Write))
    }

    fn hides(&self, grants: &Grants, path: &GuestPath) -> bool {
        if self.hide.is_empty() && grants.hide.is_empty() {
            return false;
        }
        let folded = fold(path.as_str());
        self.hide.iter().chain(&grants.hide).any(|pattern| pattern.hides(path, &folded))
    }
}

/// Whether `path` is in the plugin's own `/.state`, which rules do not reach.
pub(crate) fn is_state(path: &GuestPath) -> bool {
    path.segments().next() == Some(".state")
}

fn reach<'a>(patterns: impl IntoIterator<Item = &'a PathPattern>, path: &GuestPath) -> Reach {
    let mut best = Reach::Outside;
    for pattern in patterns {
        best = best.max(pattern.reach(path));
        if best == Reach::Matched {
            break;
        }
    }
    best
}

fn no_state() -> Decision {
    Decision::deny(Basis::NotGranted, "the plugin has no /.state").lacking(MissingGrant::State)
}

fn hidden(path: &GuestPath) -> Decision {
    Decision::deny(Basis::Hidden, format!("{path} is hidden by `hide`, so no grant can allow it"))
}

fn not_granted(verb: &str, path: &GuestPath, grant: fn(String) -> MissingGrant) -> Decision {
    let refusal = match path.segments().find(|name| is_sensitive(name)) {
        Some(name) => Decision::deny(
            Basis::Hidden,
            format!("{path} is hidden unless a `{verb}` grant names `{name}` literally"),
        ),
        None => {
            Decision::deny(Basis::NotGranted, format!("no grant lets the plugin {verb} {path}"))
        }
    };
    refusal.lacking(grant(PathPattern::naming(path)))
}
