//! The files that come with a skill. The model reads them with no grant, so they must lie in the
//! skill's own folder, and be nothing that is kept from plugins.

use std::collections::VecDeque;
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use paddock_policy::{GuestPath, Policy};
use paddock_sandbox::files::Tree;

use super::library::{Entry, SUITE_FILE};
use super::prompt::hiding;
use crate::config::Document;
use crate::disk;
use crate::text::without_bom;
use crate::workspace::Workspace;

/// The most files that the model is told of.
const MAX_NAMED: usize = 50;
/// The most entries that are looked at to find those.
const MAX_WALKED: usize = 500;
/// One answer for all that is refused or missing, so that it tells nothing of what is hidden.
const NO_SUCH_FILE: &str = "the skill has no such file; give a path inside the skill's folder";

/// The files of one skill.
pub(crate) struct SkillFiles<'a> {
    workspace: &'a Workspace,
    entry: &'a Entry,
    rules_allow: &'a dyn Fn(&GuestPath) -> bool,
    policy: Policy,
    tree: Tree,
    sealed: Vec<PathBuf>,
}

impl<'a> SkillFiles<'a> {
    /// `rules_allow` says whether the read rules let a file be shown.
    pub(crate) fn new(
        workspace: &'a Workspace,
        entry: &'a Entry,
        rules_allow: &'a dyn Fn(&GuestPath) -> bool,
    ) -> Result<Self> {
        let sealed = workspace.sealed()?.iter().flat_map(|path| path.canonicalize()).collect();
        let (policy, tree) = (hiding(workspace), workspace.tree()?);
        Ok(Self { workspace, entry, rules_allow, policy, tree, sealed })
    }

    /// The text of `file`, which is named from the skill's folder or from the workspace.
    pub(crate) fn read(&self, file: &str) -> Result<String> {
        let file = Path::new(file);
        let file = file.strip_prefix(&self.entry.path).unwrap_or(file);
        let host = self.locate(file).filter(|host| host.is_file()).context(NO_SUCH_FILE)?;
        Ok(without_bom(&disk::read_text(&host, Document::MAX_BYTES)?).replace("\r\n", "\n"))
    }

    /// The first of those that can be read, nearest first.
    pub(crate) fn names(&self) -> Vec<String> {
        let (mut names, mut ahead) = (Vec::new(), VecDeque::from([PathBuf::new()]));
        for _ in 0..MAX_WALKED {
            let Some(path) = ahead.pop_front().filter(|_| names.len() < MAX_NAMED) else { break };
            let Some(host) = self.locate(&path) else { continue };
            if let Ok(listing) = fs::read_dir(host) {
                let mut inside: Vec<_> =
                    listing.flatten().map(|it| path.join(it.file_name())).collect();
                inside.sort();
                ahead.extend(inside);
            } else if self.entry.path.join(&path) != self.entry.file {
                names.push(path.display().to_string());
            }
        }
        names
    }

    /// Where `file` really is, if it may be shown. A snapshot lies in a sealed folder and has no
    /// links, so there it goes by the names alone.
    pub(super) fn locate(&self, file: &Path) -> Option<PathBuf> {
        let Self { workspace, entry, .. } = self;
        let folder = workspace.instruction(&entry.path).canonicalize().ok()?;
        // Through a link, a skill's folder could be the whole workspace, which needs a grant.
        let is_own = folder.is_dir() && !workspace.root.canonicalize().ok()?.starts_with(&folder);
        let host = folder.join(file).canonicalize().ok().filter(|_| is_own)?;
        let is_sealed =
            workspace.snapshot.is_none() && self.sealed.iter().any(|it| host.starts_with(it));
        let real = host.strip_prefix(&folder).ok()?;
        // The suite holds the answers to the skill's own tests.
        let is_open = real != Path::new(SUITE_FILE) && self.is_open(file) && self.is_open(real);
        (is_open && !is_sealed).then_some(host)
    }

    /// Whether `file`, from the skill's folder, may be shown under every name that it has.
    fn is_open(&self, file: &Path) -> bool {
        let is_plain = |part: Component<'_>| match part {
            Component::Normal(name) => {
                let name = name.to_str().and_then(|name| GuestPath::parse(name).ok());
                // The empty policy knows the names that are hidden everywhere, such as `id_rsa`.
                name.is_some_and(|name| {
                    !name.as_str().starts_with('.') && !Policy::default().is_hidden_from_any(&name)
                })
            }
            other => other == Component::CurDir,
        };
        let host = self.workspace.root.join(&self.entry.path).join(file);
        let mut names =
            self.tree.link_targets(&host).into_iter().chain(self.tree.guest_path(&host));
        file.components().all(is_plain)
            && names.all(|name| !self.policy.is_hidden_from_any(&name) && (self.rules_allow)(&name))
    }
}
