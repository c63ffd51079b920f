//! Finds the workspace's plugins, pins the new ones and settles who has which tool name.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use paddock_sandbox::runtime::Sandbox;

use super::claims::Claims;
use super::found::{Content, Described, Found, Place};
use super::memo::Describer;
use super::scan::{self, Listing};
use super::standard::{STANDARD, check_name};
use crate::config::{Config, Problem};
use crate::disk::Stamp;
use crate::error::usage;
use crate::lock::{Lock, Pins, UNSIGNED};
use crate::mcp::Changes;
use crate::rust_tool::RustTools;
use crate::workspace::Workspace;

/// Every plugin and its state. Unlike a catalog, it does not mind what the config names.
#[derive(Debug)]
pub struct Survey {
    /// The standard plugins that are on, then the files by name, then the MCP servers.
    pub plugins: Vec<Found>,
    /// Files whose names no plugin can have, each with the reason.
    pub misnamed: BTreeMap<String, String>,
    /// Who has which tool name.
    pub claims: Claims,
    pub(super) listing: Listing,
    pub(super) lock_stamp: Option<Stamp>,
    /// That of the notes about changed tools, if there are MCP servers.
    pub(super) changes_stamp: Option<Option<Stamp>>,
}

impl Survey {
    /// Describes each plugin, compiling only those that were never seen before.
    pub async fn take(workspace: &Workspace, sandbox: &Sandbox) -> Result<Self> {
        Self::take_with(workspace, sandbox, &RustTools::default()).await
    }

    /// The same without the MCP servers that have no pin, so that none is started.
    pub async fn take_pinned(workspace: &Workspace, sandbox: &Sandbox) -> Result<Self> {
        let (mut workspace, pins) = (workspace.clone(), Lock::read(workspace)?.pins);
        workspace
            .config
            .plugins
            .retain(|name, entry| entry.mcp.is_none() || pins.contains_key(name));
        Self::take(&workspace, sandbox).await
    }

    /// The same, with the embedder's tools. They leave no trace in the lock.
    pub(super) async fn take_with(
        workspace: &Workspace,
        sandbox: &Sandbox,
        rust_tools: &RustTools,
    ) -> Result<Self> {
        let lock = Lock::read(workspace)?;
        let listing = scan::list(workspace).context("cannot list the plugins folder")?;
        let servers = server_names(workspace)?;
        let changes_stamp = (!servers.is_empty()).then(|| Changes::stamp(workspace));
        let misnamed: BTreeMap<_, _> = listing
            .keys()
            .filter_map(|name| {
                let taken =
                    servers.contains(&&**name).then(|| "an MCP server has its name".to_owned());
                let why = check_name(name).err().map(|why| why.to_string()).or(taken)?;
                Some((name.clone(), format!("plugins/{name}.wasm is skipped: {why}; rename it")))
            })
            .collect();

        let is_users = |name: &str| {
            let is_pinned = lock.pins.get(name).is_some_and(|pin| !pin.mcp);
            check_name(name).is_ok()
                && (listing.contains_key(name) || is_pinned || servers.contains(&name))
        };
        let is_on = |name: &str| workspace.config.plugins.contains_key(name) && !is_users(name);
        let standard = STANDARD.iter().filter(|(name, _)| is_on(name));
        let mut places: Vec<_> =
            standard.map(|&(name, code)| (name, Place::Standard(code), None)).collect();
        for (name, &stamp) in listing.iter().filter(|(name, _)| !misnamed.contains_key(*name)) {
            places.push((name, Place::File(workspace.plugin_path(name)), stamp));
        }
        let (mut describer, mut plugins) = (Describer::new(workspace, sandbox), Vec::new());
        for (name, place, stamp) in places {
            let pin = lock.pins.get(name);
            let is_signed = pin.is_some_and(|pin| pin.signer.is_some());
            let content = match place {
                Place::File(_) if workspace.config.require_signatures && !is_signed => {
                    Content::Broken(UNSIGNED.to_owned())
                }
                _ => describer.describe(name, &place, stamp, pin).await?,
            };
            plugins.push(Found::new(name, place, content));
        }
        for name in &servers {
            let content = describer.describe_server(name, lock.pins.get(*name)).await?;
            let mut found = Found::new(name, Place::Server, content);
            if let Some(Described { digest, .. }) = found.described() {
                found.changed = Changes::of(workspace, name, digest).read();
                found.changed.retain(|own| workspace.config.plugin(name).picks(own));
            }
            plugins.push(found);
        }
        describer.finish();

        let lock = update_lock(workspace, lock, &mut plugins);
        for (name, pin) in lock.pins.iter().filter(|(name, _)| !listing.contains_key(*name)) {
            if check_name(name).is_ok() && !pin.mcp && !servers.contains(&&**name) {
                let place = Place::File(workspace.plugin_path(name));
                plugins.push(Found::new(name, place, Content::Missing));
            }
        }
        for plugin in plugins.iter_mut().filter(|plugin| !plugin.is_standard()) {
            plugin.pin = lock.pins.get(&plugin.name).cloned();
        }
        if !rust_tools.is_empty() {
            let found = Found::of_rust_tools(rust_tools);
            plugins
                .push(found.map_err(|cause| usage(format!("cannot add the Rust tools: {cause}")))?);
        }
        let claims = Claims::new(&workspace.config, &plugins, &lock.pins);
        Ok(Self { plugins, misnamed, claims, listing, lock_stamp: lock.stamp, changes_stamp })
    }

    /// The plugin called `name`.
    pub fn plugin(&self, name: &str) -> Option<&Found> {
        self.plugins.iter().find(|plugin| plugin.name == name)
    }

    /// Why `plugin`, or some of its tools, cannot be offered.
    pub fn troubles(&self, config: &Config, plugin: &Found) -> Vec<String> {
        if let Some(trouble) = plugin.trouble() {
            return vec![trouble];
        }
        let mut clashes: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for name in plugin.tool_names(config).into_keys() {
            if let Some(rival) = self.claims.rival(&name, &plugin.name) {
                clashes.entry(rival.to_owned()).or_default().push(format!("`{name}`"));
            }
        }
        let name = &plugin.name;
        let other_cure = match plugin.place {
            Place::Server => format!("pick its other tools with `plugins.{name}.mcp.tools`"),
            _ => "remove one of the two plugins".to_owned(),
        };
        let clash = |(rival, tools): (String, Vec<String>)| {
            if rival == *name && matches!(plugin.place, Place::Server) {
                let tools = tools.join(", ");
                return format!(
                    "withheld from `{name}`, because two of its tools come to each of these names: {tools}; pick one with `plugins.{name}.mcp.tools`"
                );
            }
            format!(
                "withheld from `{name}`, because `{rival}` has the same name for a tool: {}; \
                 set `plugins.{name}.prefix`, or {other_cure}",
                tools.join(", ")
            )
        };
        clashes.into_iter().map(clash).chain(plugin.changes()).collect()
    }
}

/// The names of the config's MCP servers, which must be such as a dropped-in plugin could have.
fn server_names(workspace: &Workspace) -> Result<Vec<&str>> {
    let servers = workspace.config.plugins.iter().filter(|(_, entry)| entry.mcp.is_some());
    let names: Vec<_> = servers.map(|(name, _)| name.as_str()).collect();
    let problem = |name: &&str| {
        let message = format!("{}; give the MCP server another", check_name(name).err()?);
        Some(Problem { path: vec!["plugins".into(), (*name).into()], message })
    };
    workspace.document.refuse(&names.iter().filter_map(problem).collect::<Vec<_>>())?;
    Ok(names)
}

/// Brings the lock up to date. A new plugin that cannot be pinned does not run.
fn update_lock(workspace: &Workspace, lock: Lock, plugins: &mut [Found]) -> Lock {
    let update = |pins: &mut Pins| {
        for plugin in plugins.iter().filter(|plugin| !plugin.is_standard()) {
            if let Some(described) = plugin.described() {
                pins.entry(plugin.name.clone()).or_insert_with(|| described.pin(&plugin.name));
            }
        }
        Claims::new(&workspace.config, plugins, pins).record(pins);
    };
    // Most starts change nothing, and those need not wait for other processes.
    let mut pins = lock.pins.clone();
    update(&mut pins);
    if pins == lock.pins {
        return lock;
    }
    let updated =
        workspace.exclusive().and_then(|exclusive| Lock::update(workspace, &exclusive, update));
    updated.unwrap_or_else(|error| {
        let new = |plugin: &Found| !plugin.is_standard() && !lock.pins.contains_key(&plugin.name);
        for plugin in
            plugins.iter_mut().filter(|plugin| new(plugin) && plugin.described().is_some())
        {
            plugin.content = Content::Broken(format!("it cannot be pinned: {error:#}"));
        }
        lock
    })
}
