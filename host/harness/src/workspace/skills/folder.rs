//! The folders in which skills are kept.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{fs, iter};

use anyhow::{Context, Result};
use paddock_policy::GuestPath;

use super::library::{Entry, Library, SHARED_FOLDERS};
use super::prompt::hiding;
use crate::workspace::Workspace;

/// Its name begins with a dot, so nothing in it loads.
const RETIRED: &str = ".retired";

/// Where a skill is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SkillFolder {
    /// In `context.skills_dir`, from which runs get theirs.
    InUse,
    /// Under `.paddock/`, where neither a run nor a plugin looks.
    Candidates,
}

impl SkillFolder {
    /// The folder, from the workspace.
    pub fn folder(self, workspace: &Workspace) -> PathBuf {
        let configured = workspace.config.context.skills_dir.as_deref();
        match self {
            Self::InUse => configured.unwrap_or(Path::new("skills")).to_owned(),
            Self::Candidates => PathBuf::from(".paddock/candidates"),
        }
    }

    /// That folder and, for the skills in use, those of other agents that exist and are not hidden.
    pub(super) fn folders(self, workspace: &Workspace) -> Vec<PathBuf> {
        let is_open = |folder: &&str| {
            let is_hidden = |path| hiding(workspace).is_hidden_from_any(&path);
            workspace.instruction(folder).is_dir() && !GuestPath::parse(folder).is_ok_and(is_hidden)
        };
        let shared = SHARED_FOLDERS.into_iter().filter(|_| self == Self::InUse).filter(is_open);
        iter::once(self.folder(workspace)).chain(shared.map(PathBuf::from)).collect()
    }

    /// What is in it now.
    pub fn read(self, workspace: &Workspace) -> Library {
        Library::read(workspace, &self.folders(workspace))
    }

    /// What was retired from it, oldest first. A name may come more than once.
    pub fn retired(self, workspace: &Workspace) -> Vec<Entry> {
        let folder = self.folder(workspace).join(RETIRED);
        let listing = fs::read_dir(workspace.root.join(&folder)).into_iter().flatten().flatten();
        let mut numbers: Vec<u64> =
            listing.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        numbers.sort_unstable();
        let read = |number: u64| Library::read(workspace, &[folder.join(number.to_string())]);
        numbers.into_iter().flat_map(|number| read(number).entries).collect()
    }

    /// Moves `entry` out of use, to a numbered folder of its own, and says where it is now.
    pub fn retire(self, workspace: &Workspace, entry: &Entry) -> Result<PathBuf> {
        let (root, folder) = (&workspace.root, self.folder(workspace).join(RETIRED));
        let retire = || {
            fs::create_dir_all(root.join(&folder))?;
            let mut places = (1_u64..).map(|number| folder.join(number.to_string()));
            let made = places.find_map(|place| match fs::create_dir(root.join(&place)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => None,
                made => Some(made.map(|()| place)),
            });
            let place = made.context("there is no free number")??.join(entry.file_name());
            fs::rename(root.join(&entry.path), root.join(&place))?;
            anyhow::Ok(place)
        };
        retire().with_context(|| {
            format!("cannot move {} to {}", entry.path.display(), folder.display())
        })
    }
}

impl Entry {
    /// The last part of its path.
    pub fn file_name(&self) -> &Path {
        Path::new(self.path.file_name().unwrap_or_default())
    }
}
