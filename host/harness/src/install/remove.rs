//! Taking a plugin out, along with what the config says of it.

use std::collections::BTreeSet;
use std::{fs, io};

use anyhow::{Context, Result};
use paddock_agent::tool::normalize_name;

use super::save_config;
use crate::catalog::{Found, Place, Survey, presumed_tools};
use crate::config::Step;
use crate::lock::Lock;
use crate::workspace::Workspace;

/// Removes the file, pin, state and tokens of `plugin`. Returns the text that left the config.
pub fn remove(workspace: &Workspace, survey: &Survey, plugin: &Found) -> Result<Vec<String>> {
    let name = &plugin.name;
    let mut edited = workspace.document.clone();
    let mut removed = Vec::new();
    // From the end, so that each index is still right when its turn comes.
    for (section, entry) in mentions(workspace, survey, plugin).iter().rev() {
        let text = edited.remove(section, entry);
        removed
            .push(text.with_context(|| format!("take `{name}` and its tools out by hand first"))?);
    }
    removed.reverse();

    // The file goes before its rules do, so that no moment has the one without the other.
    let exclusive = workspace.exclusive()?;
    let (file, state) = (workspace.plugin_path(name), workspace.state_folder(name));
    let file =
        if matches!(plugin.place, Place::Server) { workspace.tokens_path(name) } else { file };
    gone(fs::remove_file(&file)).with_context(|| format!("cannot remove {}", file.display()))?;
    save_config(workspace, &exclusive, &edited)?;
    // A later plugin of the same name must not find what this one knew.
    gone(fs::remove_dir_all(&state))
        .with_context(|| format!("cannot remove {}", state.display()))?;
    Lock::update(workspace, &exclusive, |pins| drop(pins.remove(name)))?;
    Ok(removed)
}

/// The entries that were written for `plugin`.
///
/// Another plugin may now come by one of its tool names. What restricts such a name stays, and a
/// rule that allows it goes.
fn mentions(workspace: &Workspace, survey: &Survey, plugin: &Found) -> Vec<(&'static str, Step)> {
    let (config, name) = (&workspace.config, plugin.name.as_str());
    let mut own: BTreeSet<String> = plugin.tool_names(config).into_keys().collect();
    own.extend(presumed_tools(config, survey, name));
    for other in survey.plugins.iter().filter(|other| other.name != name) {
        for (offered, unprefixed) in other.tool_names(config) {
            own.remove(&offered);
            own.remove(&normalize_name(unprefixed));
        }
    }
    let written = workspace.document.value().unwrap_or_default();
    let allows = |index: usize| written["rules"][index]["then"] == "allow";
    let tools = config.tools.iter().enumerate().filter(|(_, tool)| own.contains(&tool.name));
    let rules = config.rules.iter().enumerate().filter(|&(index, rule)| {
        match (rule.plugin(), rule.tool()) {
            (Some(named), _) => named == name,
            (None, Some(tool)) => {
                own.contains(tool) || allows(index) && survey.claims.owner(tool) == Some(name)
            }
            (None, None) => false,
        }
    });
    let grants = config.plugins.contains_key(name).then(|| ("plugins", name.into()));
    let tools = tools.map(|(index, _)| ("tools", index.into()));
    grants.into_iter().chain(tools).chain(rules.map(|(index, _)| ("rules", index.into()))).collect()
}

fn gone(removal: io::Result<()>) -> io::Result<()> {
    removal
        .or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
