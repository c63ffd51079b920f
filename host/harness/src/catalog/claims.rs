//! Which plugin gets a tool name that several have.

use std::collections::BTreeMap;

use super::found::Found;
use super::names::offered_name;
use crate::config::Config;
use crate::lock::Pins;

/// How good a claim to a name is, from the best down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// A standard plugin, or the embedder's Rust tools.
    BuiltIn,
    /// The lock says that the plugin had the name before.
    Holder,
    Newcomer,
}

/// For each tool name, the plugins that would use it, best claim first.
///
/// A plugin's claims come from its pin, so they last while its file is changed, broken or missing:
/// no other plugin can then step in under the rules that were written for it. Equal claims leave
/// a name to nobody, or a file could take one just by sorting first.
#[derive(Debug)]
pub struct Claims(BTreeMap<String, Vec<(Rank, String)>>);

impl Claims {
    pub(super) fn new(config: &Config, plugins: &[Found], pins: &Pins) -> Self {
        let mut claims: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for plugin in plugins.iter().filter(|plugin| plugin.is_built_in()) {
            for own in plugin.described_tools() {
                let claim = (Rank::BuiltIn, plugin.name.clone());
                claims.entry(offered_name(config, &plugin.name, own)).or_default().push(claim);
            }
        }
        // The pin of an MCP server that has left the config only waits for its return.
        let is_present =
            |name: &String| plugins.iter().any(|it| it.name == *name && !it.is_built_in());
        for (plugin, pin) in pins.iter().filter(|(name, pin)| !pin.mcp || is_present(name)) {
            let picked = pin.tools.keys().filter(|own| config.plugin(plugin).picks(own));
            for name in picked.map(|own| offered_name(config, plugin, own)) {
                let rank = if pin.holds.contains(&name) { Rank::Holder } else { Rank::Newcomer };
                claims.entry(name).or_default().push((rank, plugin.clone()));
            }
        }
        claims.values_mut().for_each(|claimants| claimants.sort());
        Self(claims)
    }

    /// The plugin that gets `name`.
    pub(crate) fn owner(&self, name: &str) -> Option<&str> {
        match self.0.get(name)?.as_slice() {
            [(best, _), (next, _), ..] if best == next => None,
            claimants => claimants.first().map(|(_, plugin)| plugin.as_str()),
        }
    }

    /// Whether any plugin would use `name`.
    pub(super) fn is_claimed(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// Who keeps `name` from `plugin`. That is `plugin` itself if two of its names normalize to the same.
    pub(super) fn rival<'a>(&'a self, name: &str, plugin: &'a str) -> Option<&'a str> {
        let mut claimants = self.0.get(name)?.iter().map(|(_, claimant)| claimant.as_str());
        let rival = claimants.find(|claimant| *claimant != plugin).unwrap_or(plugin);
        (self.owner(name) != Some(plugin)).then_some(rival)
    }

    /// Notes in each pin the names that its plugin now holds.
    pub(super) fn record(&self, pins: &mut Pins) {
        pins.values_mut().for_each(|pin| pin.holds.clear());
        for name in self.0.keys() {
            if let Some(pin) = self.owner(name).and_then(|owner| pins.get_mut(owner)) {
                pin.holds.insert(name.clone());
            }
        }
    }
}
