//! A candidate's exact content: what is evaluated, shown, approved and then put into use.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use paddock_store::hash_of;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::no_such;
use crate::disk;
use crate::error::usage;
use crate::workspace::Workspace;
use crate::workspace::skills::{Entry, SkillFolder};

const MAX_FILES: usize = 500;
const MAX_BYTES: u64 = 16 << 20;

/// A candidate, read into memory at one moment.
pub struct Candidate {
    /// Its skill.
    pub entry: Entry,
    /// A hash of its files and of the prompt that it names.
    pub digest: String,
    /// By their paths from the folder that holds it.
    files: BTreeMap<PathBuf, (Vec<u8>, Permissions)>,
}

impl Candidate {
    /// Reads the candidate called `name`.
    pub fn read(workspace: &Workspace, name: &str) -> Result<Self> {
        let library = SkillFolder::Candidates.read(workspace);
        let entry =
            library.find(name).ok_or_else(|| no_such("candidate", name, library.skills()))?;
        let above = entry.path.parent().unwrap_or(&entry.path);
        let files = read_files(&workspace.root.join(above), entry.file_name())
            .with_context(|| format!("cannot read {}", entry.path.display()))?;
        let defining = files.get(entry.file.strip_prefix(above)?);
        let is_same = defining.is_some_and(|(bytes, _)| bytes == entry.text.as_bytes());
        ensure!(is_same, "`{name}` changed while it was read; try again");

        let hashes: Vec<_> = (files.iter())
            .map(|(path, (bytes, _))| (path.to_string_lossy(), hex::encode(Sha256::digest(bytes))))
            .collect();
        let digest = hash_of(json!([hashes, entry.skill.prompt]));
        Ok(Self { entry: entry.clone(), digest, files })
    }

    /// Its files, from the folder that holds it.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.keys()
    }

    /// Where it would go, unless something other than an earlier version of it is there.
    pub fn destination(&self, workspace: &Workspace) -> Result<PathBuf> {
        let path = SkillFolder::InUse.folder(workspace).join(self.entry.file_name());
        let is_earlier = self.earlier(workspace).is_some_and(|earlier| earlier.path == path);
        if is_earlier || disk::is_absent(&workspace.root.join(&path)) {
            return Ok(path);
        }
        Err(usage(format!("{} is in the way; move it, or rename the candidate", path.display())))
    }

    /// Puts it into use in one step, and retires the skill of the same name.
    pub(super) fn install(&self, workspace: &Workspace) -> Result<PathBuf> {
        let (root, name) = (&workspace.root, &self.entry.skill.name);
        let _exclusive = workspace.exclusive()?;
        ensure!(
            Self::read(workspace, name)?.digest == self.digest,
            "`{name}` has changed since it was evaluated, so it is not promoted; promote it again"
        );
        let destination = self.destination(workspace)?;
        let cannot_write = || format!("cannot write {}", destination.display());
        let stage = self
            .stage(&root.join(SkillFolder::InUse.folder(workspace)))
            .with_context(cannot_write)?;
        if let Some(earlier) = self.earlier(workspace) {
            SkillFolder::InUse.retire(workspace, &earlier)?;
        }
        fs::rename(stage.path().join(self.entry.file_name()), root.join(&destination))
            .with_context(cannot_write)?;
        let old = root.join(&self.entry.path);
        if old.is_dir() { fs::remove_dir_all(old) } else { fs::remove_file(old) }?;

        Ok(destination)
    }

    fn earlier(&self, workspace: &Workspace) -> Option<Entry> {
        SkillFolder::InUse.read(workspace).find(&self.entry.skill.name).cloned()
    }

    /// Writes its files to a new folder in `folder`, under a name that does not load.
    fn stage(&self, folder: &Path) -> std::io::Result<tempfile::TempDir> {
        fs::create_dir_all(folder)?;
        let stage = tempfile::Builder::new().prefix(".promoting-").tempdir_in(folder)?;
        for (path, (bytes, permissions)) in &self.files {
            let path = stage.path().join(path);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            disk::replace(&path, bytes)?;
            fs::set_permissions(path, permissions.clone())?;
        }
        Ok(stage)
    }
}

fn read_files(above: &Path, top: &Path) -> Result<BTreeMap<PathBuf, (Vec<u8>, Permissions)>> {
    let (mut files, mut ahead, mut room) = (BTreeMap::new(), vec![top.to_owned()], MAX_BYTES);
    let too_much = || format!("it has more than {MAX_FILES} files or {} MiB", MAX_BYTES >> 20);
    while let Some(path) = ahead.pop() {
        let host = above.join(&path);
        let stat = host.symlink_metadata()?;
        if stat.is_dir() {
            for entry in fs::read_dir(host)? {
                ahead.push(path.join(entry?.file_name()));
            }
        } else {
            ensure!(
                stat.is_file(),
                "{} is a link or a device; put a plain file there",
                path.display()
            );
            let mut bytes = Vec::new();
            let size = fs::File::open(host)?.take(room + 1).read_to_end(&mut bytes)?;
            room = room.checked_sub(size as u64).with_context(too_much)?;
            files.insert(path, (bytes, stat.permissions()));
        }
        ensure!(files.len() + ahead.len() <= MAX_FILES, too_much());
    }
    Ok(files)
}
