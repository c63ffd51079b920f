//! What a model is told of the workspace and the grants.

use std::sync::Arc;

use paddock_agent::run::{Reach, Surroundings};
use paddock_policy::{GuestPath, HttpGrant, PathPattern, Visibility};

use super::{Catalog, Tool};

impl Catalog {
    /// It names no path of the host, and nothing that is hidden.
    /// `rules_allow` says whether the read rules let a file be shown.
    pub(crate) fn surroundings(&self, rules_allow: &dyn Fn(&GuestPath) -> bool) -> Surroundings {
        let workspace = &self.workspace;
        let folder = || Some(workspace.root.file_name()?.to_string_lossy().into_owned());
        let plugins = self.tools.chunk_by(|a, b| Arc::ptr_eq(&a.plugin, &b.plugin));
        let mut surroundings = Surroundings::default();
        surroundings.workspace =
            workspace.config.project.clone().or_else(folder).unwrap_or_default();
        surroundings.plugins = plugins.filter_map(|tools| self.reach(tools)).collect();
        surroundings.folder = Some(workspace.current_folder.clone())
            .filter(|folder| !folder.is_root() && !self.policy.is_hidden_from_any(folder));
        let guidance = self.guidance(rules_allow);
        guidance.warnings.iter().for_each(|warning| workspace.reporter().warn(warning));
        surroundings.guidance = guidance.files;
        surroundings
    }

    /// Of the `tools` of one plugin.
    fn reach(&self, tools: &[Tool]) -> Option<Reach> {
        let plugin = &tools.first()?.plugin.name;
        let grants = self.policy.plugins.get(plugin)?;
        let mut reach = Reach::default();
        let named = |pattern: &PathPattern| {
            let text = pattern.to_string();
            let literal = text.split('/').take_while(|part| !part.contains(['*', '?', '[', '{']));
            let start = GuestPath::parse(&literal.collect::<Vec<_>>().join("/")).ok()?;
            (self.policy.visibility(plugin, &start) != Visibility::Hidden).then_some(text)
        };
        reach.read = grants.read.iter().chain(&grants.write).filter_map(named).collect();
        reach.write = grants.write.iter().filter_map(named).collect();
        reach.hosts = grants.http.iter().filter_map(host).collect();
        if reach == Reach::default() {
            return None;
        }
        reach.tools = tools.iter().map(|tool| tool.signature.spec().name.clone()).collect();
        Some(reach)
    }
}

/// The path is left out, since that of a webhook is its secret.
fn host(grant: &HttpGrant) -> Option<String> {
    Some(grant.to_string().split_once("://")?.1.split('/').next()?.to_owned())
}
