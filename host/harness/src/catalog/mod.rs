//! The tools on offer: the plugins that are found, less what the lock and the config hold back.

mod claims;
mod fingerprint;
mod found;
mod guidance;
mod installed;
mod memo;
mod names;
mod references;
mod scan;
mod standard;
mod surroundings;
mod survey;
#[cfg(test)]
mod tests;
mod tool;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::sync::Arc;

use anyhow::Result;
use paddock_agent::tool::Signature;
use paddock_policy::Policy;
use paddock_sandbox::runtime::{Documents, Manifest, Sandbox, ToolInfo};

use self::tool::Settings;
use crate::config::Config;
use crate::disk::Stamp;
use crate::error::usage;
use crate::lock::own_name;
use crate::mcp::Changes;
use crate::rust_tool::{RUST_PLUGIN, RustTools};
use crate::workspace::Workspace;
use crate::workspace::guidance_links::LinkSearch;
use crate::workspace::skills::SkillFolder;

pub use self::found::Content;
pub use self::found::Described;
pub use self::found::Found;
pub use self::found::Place;
pub(crate) use self::installed::Installed;
pub(crate) use self::names::offered_name;
pub(crate) use self::references::presumed_tools;
pub use self::scan::dropped_in_names;
pub use self::standard::STANDARD;
pub use self::standard::check_name;
pub use self::standard::standard;
pub use self::survey::Survey;
pub use self::tool::Tool;

/// The tools and the policy of a workspace at one moment.
#[derive(Clone, Debug)]
pub struct Catalog {
    /// What it was loaded from.
    pub workspace: Arc<Workspace>,
    /// The grants and rules.
    pub policy: Arc<Policy>,
    /// Standard plugins first, then the others by name, each in its own order.
    pub tools: Vec<Tool>,
    /// What was skipped or withheld, for the caller to report.
    pub notices: Vec<String>,
    /// Every plugin that was found, offered or not.
    pub survey: Arc<Survey>,
    /// What reads documents, for the index as for the plugins.
    pub(crate) documents: Documents,
    unavailable: BTreeMap<String, String>,
}

impl Catalog {
    /// Finds the plugins, pins new ones and checks the config's names. Loads no cached code.
    pub async fn load(workspace: Arc<Workspace>, sandbox: &Sandbox) -> Result<Self> {
        Self::load_with(workspace, sandbox, &RustTools::default()).await
    }

    /// The same, with the embedder's tools.
    pub(crate) async fn load_with(
        workspace: Arc<Workspace>,
        sandbox: &Sandbox,
        rust_tools: &RustTools,
    ) -> Result<Self> {
        let tree = workspace.tree()?;
        let survey = Survey::take_with(&workspace, sandbox, rust_tools).await?;
        check_rust_tools(&workspace.config, &survey, rust_tools)?;
        let findings = references::check(&workspace.config, &survey);
        workspace.document.refuse(&findings.errors)?;

        let mut offers = Offers::new(&workspace.config, &survey, findings.doubted);
        for found in &survey.plugins {
            offers.note_troubles(found);
            if let Some(Described { digest, manifest }) = found.accepted() {
                let plugin = Installed::new(found, digest, &workspace, &tree, sandbox)?;
                offers.add(&Arc::new(plugin), manifest, &found.changed);
            }
        }
        let Offers { mut policy, tools, mut notices, unavailable, .. } = offers;
        policy.guidance_links = Some(Arc::new(LinkSearch::new(&workspace, tree)));
        notices.extend(workspace.document.locate(&findings.warnings));
        notices.extend(workspace.skills.notices(&Vec::from_iter(tools.iter().map(Tool::name))));
        Ok(Self {
            workspace,
            policy: policy.into(),
            tools,
            notices,
            survey: survey.into(),
            documents: sandbox.documents().clone(),
            unavailable,
        })
    }

    /// The same plugins and policy, over the files and plugin state of another workspace.
    pub(crate) fn moved_to(&self, workspace: Workspace) -> Result<Self> {
        let tree = workspace.tree()?;
        let mut moved = Self { workspace: workspace.into(), ..self.clone() };
        for tool in &mut moved.tools {
            let plugin = Arc::make_mut(&mut tool.plugin);
            plugin.tree = installed::tree_of(&plugin.name, &moved.workspace, &tree);
            // The files of an eval's trial are new each time, so its cache would only pile up.
            if let Some(programs) = &mut plugin.programs {
                programs.cache.push("trials");
                programs.cache_key += &moved.workspace.root.to_string_lossy();
            }
        }
        Ok(moved)
    }

    /// The tool that is offered as `name`.
    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name() == name)
    }

    /// Whether the MCP server `name` has `listed` its tool `own` as it was pinned. All that differ are
    /// noted, so that they are withheld from then on.
    pub(crate) fn is_as_pinned(&self, name: &str, own: &str, listed: &Manifest) -> bool {
        let pinned = self.survey.plugin(name).and_then(Found::accepted);
        let Some(Described { digest, manifest }) = pinned else { return false };
        let changed = Changes::between(manifest, listed, self.workspace.config.plugin(name));
        if Changes::of(&self.workspace, name, digest).write(&changed) && !changed.is_empty() {
            self.workspace.reporter().warn(&found::changed_tools(name, &changed));
        }
        !changed.contains(own)
    }

    /// Asks the MCP server of `plugin` for its tools, and says what is wrong. `None` if it has none.
    pub async fn check_server(&self, plugin: &Installed) -> Option<Result<(), String>> {
        let (name, listed) = (&plugin.name, plugin.server.as_ref()?.tools().await);
        let pinned = &self.survey.plugin(name)?.accepted()?.manifest;
        Some(listed.map_err(|why| format!("`{name}`: {why}")).and_then(|listed| {
            let changed = Changes::between(pinned, &listed, self.workspace.config.plugin(name));
            if changed.is_empty() { Ok(()) } else { Err(found::changed_tools(name, &changed)) }
        }))
    }

    /// The names of the tools on offer.
    pub fn tool_names(&self) -> Vec<&str> {
        self.tools.iter().map(Tool::name).collect()
    }

    /// Why `name`, which some plugin has, is not offered.
    pub fn unavailable(&self, name: &str) -> Option<String> {
        self.unavailable.get(name).filter(|_| self.tool(name).is_none()).cloned()
    }

    /// Whether the config, the lock, a plugin's file or a skill has changed since.
    pub fn is_stale(&self) -> bool {
        self.controls_changed()
            || !scan::list(&self.workspace).is_ok_and(|listing| listing == self.survey.listing)
            || SkillFolder::InUse.read(&self.workspace) != *self.workspace.skills
    }

    /// Whether a change since can bear on a call of `tool`. Names are held by pins, so another
    /// plugin's file cannot, and this takes as long with a hundred plugins as with one.
    pub fn is_stale_for(&self, tool: &str) -> bool {
        let Some(Tool { plugin, .. }) = self.tool(tool) else { return self.is_stale() };
        let changed = |then| Stamp::of(&self.workspace.plugin_path(&plugin.name)) != then;
        self.controls_changed()
            || self.survey.listing.get(&plugin.name).copied().is_some_and(changed)
    }

    fn controls_changed(&self) -> bool {
        self.workspace.config_changed()
            || Stamp::of(&self.workspace.lock_path()) != self.survey.lock_stamp
            || self.survey.changes_stamp.is_some_and(|then| Changes::stamp(&self.workspace) != then)
    }
}

/// Refuses grants that nothing could enforce, and Rust tools that could not be offered.
fn check_rust_tools(config: &Config, survey: &Survey, tools: &RustTools) -> Result<()> {
    if config.plugins.contains_key(RUST_PLUGIN) {
        return Err(usage(format!(
            "Rust tools are not sandboxed, so they take no grants; remove `{RUST_PLUGIN}` from `plugins`"
        )));
    }
    for ToolInfo { name, description, input_schema, .. } in tools.iter().map(|tool| &tool.info) {
        let refuse = |why: &dyn Display| usage(format!("cannot add the Rust tool `{name}`: {why}"));
        let offered = offered_name(config, RUST_PLUGIN, name);
        Signature::new(&offered, description, input_schema.clone()).map_err(|why| refuse(&why))?;
        if let Some(rival) = survey.claims.rival(&offered, RUST_PLUGIN) {
            return Err(refuse(&format!("`{rival}` has a tool of that name; rename it")));
        }
    }
    Ok(())
}

/// A catalog in the making.
struct Offers<'a> {
    config: &'a Config,
    survey: &'a Survey,
    doubted: BTreeMap<String, String>,
    policy: Policy,
    tools: Vec<Tool>,
    notices: Vec<String>,
    unavailable: BTreeMap<String, String>,
}

impl<'a> Offers<'a> {
    fn new(config: &'a Config, survey: &'a Survey, doubted: BTreeMap<String, String>) -> Self {
        let mut policy = Policy::default();
        policy.hide.clone_from(&config.hide);
        policy.public.clone_from(&config.public);
        policy.rules.clone_from(&config.rules);
        for found in &survey.plugins {
            let grants = config.plugin(&found.name).grants(found.is_standard());
            policy.plugins.insert(found.name.clone(), grants);
        }
        let asking = config.tools.iter().filter(|tool| tool.requires_human_approval == Some(true));
        policy.approval_tools = asking.map(|tool| tool.name.clone()).collect();
        let notices = survey.misnamed.values().cloned().collect();
        let (tools, unavailable) = Default::default();
        Self { config, survey, doubted, policy, tools, notices, unavailable }
    }

    fn note_troubles(&mut self, found: &Found) {
        let troubles = self.survey.troubles(self.config, found);
        if !troubles.is_empty() {
            for name in found.tool_names(self.config).into_keys() {
                self.unavailable.entry(name).or_insert_with(|| troubles.join("; "));
            }
            self.notices.extend(troubles);
        }
    }

    fn add(&mut self, plugin: &Arc<Installed>, manifest: &Manifest, changed: &BTreeSet<String>) {
        let entry = self.config.plugin(&plugin.name);
        for info in
            manifest.tools.iter().filter(|it| entry.picks(&it.name) && !changed.contains(&it.name))
        {
            let own = own_name(&plugin.name, manifest, info);
            let name = offered_name(self.config, &plugin.name, own);
            if self.survey.claims.owner(&name) != Some(&plugin.name) {
                continue;
            }
            let settings = Settings::new(self.config, &self.survey.claims, &name, own);
            // No sandbox shows what a Rust tool is about to do, so the call itself is asked about.
            let acts_unseen = plugin.rust_tool(&info.name).is_some() && !info.read_only;
            if settings.requires_approval().unwrap_or(acts_unseen) {
                self.policy.approval_tools.insert(name.clone());
            }
            if let Some(why) = settings.disabled() {
                self.unavailable.insert(name, why);
            } else if let Some(unknown) = self.doubted.get(&name) {
                let why =
                    format!("the config's `{unknown}` matches no tool and may be meant for it");
                self.withhold(name, &why);
            } else {
                match settings.apply(info, plugin, entry) {
                    Ok(tool) => self.tools.push(tool),
                    Err(error) => self.withhold(name, &error.to_string()),
                }
            }
        }
    }

    fn withhold(&mut self, name: String, why: &str) {
        let notice = format!("`{name}` is withheld: {why}");
        self.notices.push(notice.clone());
        self.unavailable.insert(name, notice);
    }
}
