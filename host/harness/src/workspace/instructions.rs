//! Where the files that instruct the model are: among the working files, or in a snapshot of them.

use std::path::{Component, Path, PathBuf};

use super::{WORKFLOWS_DIR, Workspace, skills};

pub(super) const PROMPTS_DIR: &str = "prompts";
/// A release holds these whatever the config names.
const FOLDERS: [&str; 2] = [PROMPTS_DIR, WORKFLOWS_DIR];

impl Workspace {
    /// The files and folders that instruct the model, as the config names them. Not all need exist.
    pub(crate) fn instruction_paths(&self) -> Vec<PathBuf> {
        let named = self
            .config
            .context
            .system_prompt
            .iter()
            .chain(&self.config.context.examples_dir)
            .cloned();
        named.chain(skills::paths(self)).chain(FOLDERS.map(PathBuf::from)).collect()
    }

    /// Where to read `path`, which is one of [`Self::instruction_paths`] or lies in one.
    pub(crate) fn instruction(&self, path: impl AsRef<Path>) -> PathBuf {
        match &self.snapshot {
            Some(snapshot) => snapshot.join(name_in_snapshot(path.as_ref())),
            None => self.root.join(path),
        }
    }
}

/// `path`, spelt so that it stays inside a snapshot even if it leaves the workspace.
pub(crate) fn name_in_snapshot(path: &Path) -> PathBuf {
    let names = path.components().filter_map(|part| match part {
        Component::Normal(name) => Some(name),
        Component::ParentDir => Some("@up".as_ref()),
        Component::RootDir | Component::Prefix(_) => Some("@root".as_ref()),
        Component::CurDir => None,
    });
    names.collect()
}
