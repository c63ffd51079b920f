//! The temporary copy of a workspace.
//!
//! Each file lies at its real absolute path below a temporary folder. Mounts and links therefore
//! overlap as they really do, and the policy judges a file under the same names.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use paddock_agent::run::Guidance;
use paddock_policy::{GuestPath, Visibility};
use paddock_sandbox::files::{Node, Reader};
use tempfile::TempDir;

use crate::catalog::Catalog;
use crate::error::usage;
use crate::os;
use crate::release::Instructions;
use crate::workspace::Workspace;

const MAX_ENTRIES: usize = 20_000;
const MAX_BYTES: u64 = 256 << 20;

/// All that a run could reach, read once so that every trial starts alike.
pub(super) struct Original {
    workspace: Workspace,
    /// By real path.
    entries: BTreeMap<PathBuf, Entry>,
    instructions: Instructions,
}

enum Entry {
    Folder,
    File(Vec<u8>, SystemTime),
    /// With the real path of its end, which is in the workspace or a mount.
    Link(PathBuf),
}

/// A copy, which is removed when this is dropped.
pub(super) struct TempWorkspace {
    pub workspace: Workspace,
    pub folder: TempDir,
}

impl Original {
    /// Reads what is granted to some plugin or indexed. What is hidden or sealed is left behind.
    pub(super) fn read(catalog: &Catalog) -> Result<Self> {
        let mut reader = Reader::new(&catalog.workspace.tree()?);
        let workspace = anchored(&catalog.workspace)?;
        let (mut entries, mut ahead, mut room) =
            (BTreeMap::new(), vec![GuestPath::root()], MAX_BYTES);
        while let Some(path) = ahead.pop() {
            let host = host_path(&workspace, &path);
            let unreadable = || format!("cannot copy {path}; make it readable, or `hide` it");
            let entry = match reader.stat(&path).with_context(unreadable)? {
                Some(Node::Folder) => {
                    let inside = reader.list(&path).with_context(unreadable)?;
                    ahead.extend(inside.into_iter().filter(|path| is_in_reach(catalog, path)));
                    Some(Entry::Folder)
                }
                Some(Node::File(info)) => {
                    room = room.checked_sub(info.size).ok_or_else(too_much)?;
                    let bytes = reader.read(&path, info.size).with_context(unreadable)?;
                    Some(Entry::File(bytes, host.metadata()?.modified()?))
                }
                Some(Node::Link) => (host.canonicalize().ok())
                    .filter(|end| areas(&workspace).any(|area| end.starts_with(area)))
                    .map(Entry::Link),
                _ => None,
            };
            entries.extend(entry.map(|entry| (host, entry)));
            if entries.len() + ahead.len() > MAX_ENTRIES {
                return Err(too_much());
            }
        }
        // A run loads its guidance whether or not a plugin can reach it.
        for Guidance { path, text, .. } in catalog.guidance(&|_| true).files {
            let host = workspace.root.join(path.as_str());
            let is_copied = |path: &Path| matches!(entries.get(path), Some(Entry::File(..)));
            if !host
                .canonicalize()
                .is_ok_and(|real| is_copied(&real) && entries.contains_key(&host))
            {
                entries.extend(host.parent().map(|folder| (folder.to_owned(), Entry::Folder)));
                entries.insert(host, Entry::File(text.into(), SystemTime::now()));
            }
        }
        Ok(Self { instructions: Instructions::read(&workspace)?, workspace, entries })
    }

    /// Makes a copy that has no path back to the real folders or store, and no program to ask.
    pub(super) fn copy(&self) -> Result<TempWorkspace> {
        let folder = os::private_temp_folder("paddock-eval-")?;
        let base = folder.path().canonicalize()?;
        let mirror = |real: &Path| base.join("files").join(real.strip_prefix("/").unwrap_or(real));
        for area in areas(&self.workspace) {
            fs::create_dir_all(mirror(area))?;
        }
        for (real, entry) in &self.entries {
            match entry {
                Entry::Folder => fs::create_dir_all(mirror(real))?,
                Entry::Link(end) => os::symlink(way_between(real, end), mirror(real))?,
                Entry::File(bytes, modified) => {
                    let mut file = File::create_new(mirror(real))?;
                    file.write_all(bytes)?;
                    file.set_modified(*modified)?;
                }
            }
        }
        let snapshot = base.join("instructions");
        self.instructions.write(&snapshot)?;

        let mut workspace = self.workspace.clone();
        workspace.root = mirror(&workspace.root);
        workspace.config_path = mirror(&workspace.config_path);
        workspace.snapshot = Some(snapshot);
        workspace.config.mounts.values_mut().for_each(|folder| *folder = mirror(folder));
        workspace.config.approvals.command = None;
        workspace.config.store = None;
        Ok(TempWorkspace { workspace, folder })
    }
}

impl TempWorkspace {
    /// Puts a file where guests know it as `path`.
    pub(super) fn write(&self, path: &GuestPath, text: &str) -> Result<()> {
        let host = host_path(&self.workspace, path);
        ensure!(!host.ancestors().any(Path::is_symlink), "it is a link, or lies below one");
        host.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(fs::write(host, text)?)
    }

    /// The content of the file that guests know as `path`. A folder counts as an empty file.
    pub(super) fn read(&self, path: &GuestPath) -> Option<Vec<u8>> {
        let host = host_path(&self.workspace, path);
        if host.is_dir() { Some(Vec::new()) } else { fs::read(host).ok() }
    }
}

/// `workspace` with absolute paths for its mounts, and for the local models that stay behind.
fn anchored(workspace: &Workspace) -> Result<Workspace> {
    let (root, mut workspace) = (&workspace.root, workspace.clone());
    for folder in workspace.config.mounts.values_mut() {
        *folder = root.join(&folder).canonicalize()?;
    }
    let rag = &mut workspace.config.context.rag;
    let local = rag.embeddings.iter_mut().filter(|it| it.base_url.is_none());
    let rerankers = rag.rerank.iter_mut().map(|it| &mut it.model_name);
    for name in local.map(|it| &mut it.model_name).chain(rerankers) {
        if root.join(&name).is_dir() {
            *name = root.join(&name).display().to_string();
        }
    }
    Ok(workspace)
}

fn is_in_reach(catalog: &Catalog, path: &GuestPath) -> bool {
    let Catalog { policy, workspace, .. } = catalog;
    let leads_to = |source: &GuestPath| path.below(source).or(source.below(path)).is_some();
    policy.plugins.keys().any(|plugin| policy.visibility(plugin, path) != Visibility::Hidden)
        || workspace.config.context.rag.sources.iter().any(leads_to)
            && !policy.is_hidden_from_any(path)
}

fn areas(workspace: &Workspace) -> impl Iterator<Item = &PathBuf> {
    workspace.config.mounts.values().chain([&workspace.root])
}

/// Where `path` lies in a workspace whose mounts are absolute.
fn host_path(workspace: &Workspace, path: &GuestPath) -> PathBuf {
    let mut names = path.segments().peekable();
    let mount = names.next_if(|name| workspace.config.mounts.contains_key(*name));
    let mut host = mount.map_or(&workspace.root, |name| &workspace.config.mounts[name]).clone();
    host.extend(names);
    host
}

/// What a link at `link` must say to lead to `end`, without climbing higher than it has to.
fn way_between(link: &Path, end: &Path) -> PathBuf {
    let from = link.parent().unwrap_or(link).components();
    let shared = from.clone().zip(end.components()).take_while(|(a, b)| a == b).count();
    let up = from.skip(shared).map(|_| Component::ParentDir);
    [Component::CurDir].into_iter().chain(up).chain(end.components().skip(shared)).collect()
}

fn too_much() -> anyhow::Error {
    usage(format!(
        "plugins can reach more than {MAX_ENTRIES} files or {} MiB, which is too much to copy for \
         each case; narrow the grants, or `hide` what the cases do not need",
        MAX_BYTES >> 20
    ))
}
