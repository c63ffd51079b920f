//! Putting plugins into a workspace, accepting them, and taking them out again.

mod cosign;
mod fetch;
mod oci;
mod offer;
mod remove;
mod server;
mod transfer;

use std::collections::BTreeSet;
use std::fs::{self, File};

use anyhow::{Context, Result, bail};
use paddock_sandbox::runtime::{Manifest, Sandbox, Source};

use crate::catalog::{Described, Survey, check_name, standard};
use crate::config::Document;
use crate::disk;
use crate::error::usage;
use crate::lock::{Lock, Pin, Signer, UNSIGNED};
use crate::mcp::Changes;
use crate::workspace::Workspace;

pub use self::fetch::Location;
pub use self::offer::Offer;
pub use self::remove::remove;
pub use self::server::{Candidate, Listed, Listing, read_servers};

/// Makes `source` the accepted `plugins/NAME.wasm`. One that does not load changes nothing.
pub async fn install(
    workspace: &Workspace,
    sandbox: &Sandbox,
    name: &str,
    source: &Source,
) -> Result<Manifest> {
    check_name(name)?;
    let own = sandbox.with_isolation(workspace.config.plugin(name).isolation(false));
    let described = Described::of(name, source, &own, workspace).await?;
    place(workspace, &workspace.exclusive()?, name, source, described.pin(name))?;
    settle(workspace, sandbox, name).await?;
    Ok(described.manifest)
}

/// Writes the file of the plugin `name`, and its pin.
pub fn place(
    workspace: &Workspace,
    exclusive: &File,
    name: &str,
    source: &Source,
    new: Pin,
) -> Result<()> {
    // A damaged lock must stop this before the file is touched.
    let (lock, path) = (Lock::read(workspace)?, workspace.plugin_path(name));
    let is_listed = standard(name).is_some() && workspace.config.plugins.contains_key(name);
    if is_listed && !lock.pins.contains_key(name) && disk::is_absent(&path) {
        return Err(usage(format!(
            "it would take the place and the grants of the standard plugin `{name}`; pick another name"
        )));
    }
    if workspace.config.plugin(name).mcp.is_some() {
        return Err(usage(format!(
            "an MCP server is called `{name}`; remove it, or pick another name"
        )));
    }
    check_signer(workspace, name, lock.pins.get(name), new.signer.as_ref())?;
    fs::create_dir_all(workspace.plugins_dir())
        .and_then(|()| disk::replace(&path, source.bytes()))
        .with_context(|| format!("cannot write {}", path.display()))?;
    pin(workspace, exclusive, name, new)
}

/// Makes `new` the accepted version of the plugin `name`, which keeps the tool names that it held.
pub fn pin(workspace: &Workspace, exclusive: &File, name: &str, mut new: Pin) -> Result<()> {
    check_signer(workspace, name, Lock::read(workspace)?.pins.get(name), new.signer.as_ref())?;
    Changes::of(workspace, name, &new.sha256).write(&BTreeSet::new());
    Lock::update(workspace, exclusive, |pins| {
        new.holds = pins.remove(name).map(|old| old.holds).unwrap_or_default();
        pins.insert(name.to_owned(), new);
    })?;
    Ok(())
}

/// Refuses `new` if it lacks the signer of the `old` pin, or any that the config requires.
pub fn check_signer(
    workspace: &Workspace,
    name: &str,
    old: Option<&Pin>,
    new: Option<&Signer>,
) -> Result<()> {
    match old.and_then(|old| old.signer.as_ref()) {
        Some(signer) if new != Some(signer) => bail!(
            "`{name}` is pinned to {signer}, and this version is not signed by it; add a signed \
             one with `paddock plugin add --replace`, or remove `{name}` to trust someone else"
        ),
        None if new.is_none()
            && workspace.config.require_signatures
            && workspace.config.plugin(name).mcp.is_none() =>
        {
            bail!("`{name}` cannot be accepted: {UNSIGNED}")
        }
        _ => Ok(()),
    }
}

/// Lets a newly pinned plugin take the tool names that are free, and warns of those that are not.
pub async fn settle(workspace: &Workspace, sandbox: &Sandbox, name: &str) -> Result<()> {
    let survey = Survey::take(workspace, sandbox).await?;
    let troubles = survey.plugin(name).map(|found| survey.troubles(&workspace.config, found));
    troubles.iter().flatten().for_each(|trouble| workspace.reporter().warn(trouble));
    Ok(())
}

/// Writes an edited config, unless someone has saved the file since `workspace` read it.
pub fn save_config(workspace: &Workspace, _exclusive: &File, edited: &Document) -> Result<()> {
    if edited.text == workspace.document.text {
        return Ok(());
    }
    let name = &edited.name;
    anyhow::ensure!(!workspace.config_changed(), "{name} was changed meanwhile; try again");
    disk::replace_through(&workspace.config_path, edited.text.as_bytes())
        .with_context(|| format!("cannot write {name}"))
}
