//! Reads the skills in a workspace's folders.

mod folder;
mod library;
mod prompt;

use std::borrow::Cow;
use std::path::PathBuf;

pub use self::folder::SkillFolder;
pub use self::library::Entry;
pub(crate) use self::library::Library;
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

/// What a release holds for the skills: their folder, and the prompts that they name.
pub(super) fn paths(workspace: &Workspace) -> Vec<PathBuf> {
    let library = in_use(workspace);
    // A prompt that has been hidden since a release was made is still a part of that release.
    let hidden_since = library.refused.iter().filter(|_| workspace.snapshot.is_some());
    let prompts = library.prompts.iter().chain(hidden_since).cloned();
    prompts.chain([SkillFolder::InUse.folder(workspace)]).collect()
}
