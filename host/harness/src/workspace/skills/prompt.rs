//! The prompt file that a skill names. Skills get copied from strangers, and that file is sent to
//! the model, so it is held to what a plugin could be shown.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use paddock_policy::{GuestPath, Policy};

use crate::config::Document;
use crate::disk;
use crate::text::without_bom;
use crate::workspace::Workspace;

const OUTSIDE: &str =
    "it must lie in the workspace, with no `..`, leading `/` or link that leaves it";

/// `named` in its plain spelling, unless it or what it leads to is outside, hidden or sealed.
pub(super) fn check(workspace: &Workspace, named: &Path) -> Result<PathBuf> {
    let path: PathBuf = named.components().filter(|part| *part != Component::CurDir).collect();
    ensure!(path.components().all(|part| matches!(part, Component::Normal(_))), OUTSIDE);
    let host = workspace.root.join(&path);
    ensure!(!host.is_dir(), "it is a folder; name a file");

    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let (sealed, policy) = (workspace.sealed()?, hiding(workspace));
    for host in [real(&host), host] {
        let inside = host.strip_prefix(&workspace.root).ok().context(OUTSIDE)?;
        let is_sealed = sealed.iter().any(|sealed| host.starts_with(real(sealed)));
        ensure!(!is_sealed, "it is one of Paddock's own files, which no skill may show");
        let is_hidden = policy.is_hidden_from_any(&GuestPath::parse(&inside.to_string_lossy())?);
        ensure!(!is_hidden, "it is hidden, so no skill may show it");
    }
    Ok(path)
}

/// The text of a prompt that has passed [`check`].
pub(super) fn read(workspace: &Workspace, path: &Path) -> Result<String> {
    let text = disk::read_text(&workspace.instruction(path), Document::MAX_BYTES)
        .context("cannot read it, starting from the workspace")?;
    Ok(without_bom(&text).replace("\r\n", "\n"))
}

/// As much of the policy as says what is hidden. Skills are read before the plugins are.
pub(super) fn hiding(Workspace { config, .. }: &Workspace) -> Policy {
    let mut policy = Policy::default();
    policy.hide.clone_from(&config.hide);
    policy.hide.extend(config.plugins.values().flat_map(|plugin| plugin.hide.clone()));
    policy
}
