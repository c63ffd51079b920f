//! Adding an MCP server to the config and the lock.

mod entry;
mod file;
mod keys;
mod launcher;

use anyhow::{Result, ensure};
use paddock_agent::tool::normalize_name;
use serde_json::{Value, json};

use self::entry::Draft;
pub use self::file::{Listed, read_servers};
use super::offer::Offer;
use super::{pin, save_config};
use crate::catalog::{Described, Survey, check_name, standard};
use crate::config;
use crate::disk;
use crate::error::usage;
use crate::lock::Lock;
use crate::mcp::{Server, Unlisted};
use crate::workspace::Workspace;

/// What a server has said of its tools.
pub type Listing = Result<Described, Unlisted>;

/// A server that is about to be added.
pub struct Candidate {
    /// What it is to be called.
    pub name: String,
    /// The grants that its command suggests.
    pub offer: Offer,
    /// All that it gets in any case.
    entry: Value,
    /// Whether it listed its tools only with the grants on offer.
    needs_offer: bool,
}

impl Candidate {
    /// Takes the place of a server of the same name only if it may `replace` that.
    pub fn new(workspace: &Workspace, listed: &Listed, replace: bool) -> Result<Self> {
        let mut name = listed.name.replace(['/', '\\', ':', ' '], "-");
        if standard(&name.to_lowercase()).is_some() {
            name += "-mcp";
        }
        check_name(&name)?;
        ensure!(
            disk::is_absent(&workspace.plugin_path(&name)),
            "a plugin is called `{name}`; pick another name"
        );
        ensure!(
            replace || !workspace.config.plugins.contains_key(&name),
            "`{name}` is in the config already; pass --replace to write its entry anew"
        );
        let (entry, offer) = Draft::of(workspace, &name, listed).map_err(usage)?;
        Ok(Self { name, offer, entry, needs_offer: false })
    }

    /// Whether it is on the network, so that what it is granted leaves as soon as it is asked anything.
    pub fn is_remote(&self) -> bool {
        self.entry["mcp"].get("url").is_some()
    }

    /// Asks for its tools. If a name of theirs is taken, its entry gains a prefix.
    ///
    /// A local one that cannot answer is tried with the grants on offer, `granted` or not. It has no
    /// network, and what it says is then only shown: see [`Self::pins`].
    pub async fn list(
        &mut self,
        workspace: &Workspace,
        survey: &Survey,
        granted: bool,
    ) -> Result<Listing> {
        let _progress =
            workspace.reporter().begin(&format!("asking {} for its tools", self.name), None);
        let mut listed =
            Server::new(&self.added_to(workspace, granted)?, &self.name)?.tools().await;
        if listed.is_err() && !self.is_remote() && !self.offer.is_empty() {
            self.needs_offer = true;
            listed = Server::new(&self.added_to(workspace, true)?, &self.name)?.tools().await;
        }
        let is_taken = |name: &str| {
            survey.claims.owner(&normalize_name(name)).is_some_and(|it| it != self.name)
        };
        if listed.iter().flat_map(|it| &it.tools).any(|tool| is_taken(&tool.name)) {
            self.entry["prefix"] = format!("{:.32}", normalize_name(&self.name)).into();
        }
        Ok(listed.map(Described::of_server))
    }

    /// Whether its tools may be pinned. Their descriptions could hold what it was not granted.
    pub fn pins(&self, granted: bool) -> bool {
        granted || !self.needs_offer
    }

    /// Its entry as YAML, without the grants on offer.
    pub fn yaml(&self) -> String {
        config::block(&json!({ "plugins": { &self.name: self.entry } }), 0).trim_start().to_owned()
    }

    /// `workspace` as it would be with this server, and with the grants on offer if they are `granted`.
    pub fn added_to(&self, workspace: &Workspace, granted: bool) -> Result<Workspace> {
        let (mut added, name) = (workspace.clone(), self.name.as_str());
        // An edit would refuse a wrong entry too, but not say what is wrong with it.
        config::Document { name: format!("the entry for `{name}`"), text: self.yaml() }.parse()?;
        if workspace.config.plugins.contains_key(name) {
            added.document.remove("plugins", &name.into())?;
        }
        added.document.merge(&["plugins", name], &self.entry)?;
        if granted {
            added.document = self.offer.applied_to(&added.document, name)?;
        }
        added.config = added.document.parse()?;
        Ok(added)
    }

    /// Writes its entry, and pins the tools that were shown. With none, it is pinned when it first answers.
    pub fn save(
        &self,
        workspace: &Workspace,
        granted: bool,
        shown: Option<&Described>,
    ) -> Result<()> {
        let (added, exclusive) = (self.added_to(workspace, granted)?, workspace.exclusive()?);
        // The pin comes first, so that no other process pins what nobody has seen.
        match shown.filter(|_| self.pins(granted)) {
            Some(described) => pin(workspace, &exclusive, &self.name, described.pin(&self.name))?,
            None => {
                drop(Lock::update(workspace, &exclusive, |pins| drop(pins.remove(&self.name)))?)
            }
        }
        save_config(workspace, &exclusive, &added.document)
    }
}
