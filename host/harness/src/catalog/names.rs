//! The names under which tools are offered.

use paddock_agent::tool::normalize_name;

use crate::config::Config;

/// The name that the tool `own` of `plugin` is offered under.
pub(crate) fn offered_name(config: &Config, plugin: &str, own: &str) -> String {
    normalize_name(&(name_start(config, plugin) + own))
}

/// What the names of `plugin`'s tools start with.
pub(super) fn name_start(config: &Config, plugin: &str) -> String {
    match config.plugin(plugin).prefix.as_deref() {
        Some(prefix) if prefix.ends_with(['_', '-']) => prefix.to_owned(),
        Some(prefix) => format!("{prefix}_"),
        None => String::new(),
    }
}
