//! Reads the skills in a workspace's folders.

mod files;
mod folder;
mod library;
mod prompt;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

pub(crate) use self::files::SkillFiles;
pub use self::folder::SkillFolder;
pub use self::library::Entry;
pub(crate) use self::library::Library;
pub(super) use self::library::SHARED_FOLDERS;
pub use self::library::SUITE_FILE;
pub use self::library::YAML_FILE;
use super::Workspace;

/// The working skills were read with the config, so that their prompts could be frozen.
pub fn in_use(workspace: &Workspace) -> Cow<'_, Library> {
    match workspace.snapshot {
        Some(_) => Cow::Owned(SkillFolder::InUse.read(workspace)),
        None => Cow::Borrowed(&workspace.skills),
    }
}

/// What a release holds for the skills: their folders, and the prompts that they name.
pub(super) fn paths(workspace: &Workspace) -> Vec<PathBuf> {
    let library = in_use(workspace);
    // A prompt that has been hidden since a release was made is still a part of that release.
    let hidden_since = library.refused.iter().filter(|_| workspace.snapshot.is_some());
    let prompts = library.prompts.iter().chain(hidden_since).cloned();
    prompts.chain(SkillFolder::InUse.folders(workspace)).collect()
}

/// Whether the working file at `path` is a link in a skill's folder that the model may not follow.
/// A snapshot must leave it out, since it would become a plain file there.
pub(crate) fn is_refused_link(workspace: &Workspace, path: &Path) -> bool {
    let library = &workspace.skills;
    let refuses = |entry: &Entry| {
        let file = path.strip_prefix(&entry.path).ok().filter(|_| path != entry.path)?;
        let files = SkillFiles::new(workspace, entry, &|_| true).ok();
        Some(path != entry.file && files.and_then(|files| files.locate(file)).is_none())
    };
    workspace.root.join(path).is_symlink()
        && !library.prompts.iter().any(|prompt| prompt == path)
        && library.entries.iter().find_map(refuses).unwrap_or(false)
}
