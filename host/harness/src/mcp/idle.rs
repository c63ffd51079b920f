//! The guard of a local server that serves no call: it lists its tools, or is started ahead.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use paddock_policy::{
    Action, Caller, GuestPath, Marks, Policy, Request, Situation, Verdict, Visibility,
};
use paddock_sandbox::net::{Response, SendError};
use paddock_sandbox::{Access, Entry, Guard, Refusal, RequestRuling, Ruling};
use serde_json::json;

use crate::config::Config;

/// Shows the server what its grants allow and no rule keeps from any tool. It allows nothing else.
pub(super) struct IdleGuard {
    policy: Policy,
    plugin: String,
    /// The tools that rules name, and one that none does.
    tools: BTreeSet<String>,
}

impl IdleGuard {
    pub(super) fn new(config: &Config, plugin: &str) -> Self {
        let mut policy = Policy::default();
        policy.hide.clone_from(&config.hide);
        policy.rules.clone_from(&config.rules);
        policy.plugins.insert(plugin.to_owned(), config.plugin(plugin).grants(false));
        let named = config.rules.iter().filter_map(|rule| rule.tool());
        let tools = named.chain([""]).map(str::to_owned).collect();
        Self { policy, plugin: plugin.to_owned(), tools }
    }

    fn may_read(&self, tool: &str, path: &GuestPath) -> bool {
        let (plugin, empty) = (&self.plugin, &json!({}));
        let caller = Caller {
            plugin,
            digest: "",
            tool,
            args: empty,
            schema: empty,
            read_only: true,
            approved: false,
        };
        let (marks, vars) = (&Marks::default(), &BTreeMap::new());
        let situation =
            Situation { caller, marks, vars, calls: &[], user_words: &[], remembered: &[] };
        self.policy.decide(&situation, &Action::Read { path: path.clone() }).verdict
            == Verdict::Allow
    }
}

#[async_trait]
impl Guard for IdleGuard {
    fn visibility(&self, path: &GuestPath) -> Visibility {
        self.policy.visibility(&self.plugin, path)
    }

    fn shows_program(&self, path: &GuestPath, is_folder: bool) -> bool {
        is_folder
            || !self.policy.has_read_rules()
            || self.tools.iter().all(|tool| self.may_read(tool, path))
    }

    fn may_write(&self, _: &GuestPath) -> bool {
        false
    }

    async fn read(&self, _: &GuestPath) -> Ruling {
        Ruling::Refuse
    }

    fn list(&self, _: &GuestPath, _: Vec<Entry>) -> Vec<Entry> {
        Vec::new()
    }

    fn uses_state(&self) {}

    fn refused(&self, _: Access<'_>, _: Refusal) {}

    async fn request(&self, _: &Request) -> RequestRuling {
        RequestRuling::Refuse
    }

    async fn responded(&self, _: &Request, _: Result<&Response, &SendError>) -> Ruling {
        Ruling::Refuse
    }
}
