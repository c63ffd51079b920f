//! What the operator configures.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::part::Kind;
use crate::{ExecGrant, GuidanceLinks, HttpGrant, Origin, PastResult, PathPattern, Rule};

/// The grants and rules of a workspace.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Policy {
    /// Hidden from every plugin.
    pub hide: Vec<PathPattern>,
    /// Reading these does not make a run private.
    pub public: Vec<PathPattern>,
    /// By plugin name. A plugin that is not here can be called, and can reach nothing.
    pub plugins: BTreeMap<String, Grants>,
    /// Their order matters only to which reason is shown.
    pub rules: Vec<Rule>,
    /// The tools with `requires_human_approval`.
    pub approval_tools: BTreeSet<String>,
    /// Without it, only a file that is itself called `AGENTS.md` counts as guidance.
    pub guidance_links: Option<Arc<dyn GuidanceLinks>>,
    /// These belong in the [`Situation`](crate::Situation), which was released with all its fields.
    pub(crate) results: Vec<PastResult>,
}

/// The most that one plugin can do.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Grants {
    /// What it may read and list.
    pub read: Vec<PathPattern>,
    /// What it may propose changes to, and read.
    pub write: Vec<PathPattern>,
    /// Hidden from this plugin, whatever else is granted.
    pub hide: Vec<PathPattern>,
    /// The requests that it may send.
    pub http: Vec<HttpGrant>,
    /// Where the host adds a secret to its requests.
    pub secret_origins: Vec<Origin>,
    /// Whether it has a `/.state`.
    pub state: bool,
    /// Whether its output leaves `run.untrusted` unset.
    pub trusted: bool,
    /// The native programs that it may start.
    pub exec: Vec<ExecGrant>,
    /// The tools that it may call. `*` stands for all those of other plugins.
    pub calls: Vec<String>,
    /// The host that its tools run on, if that is not this one. A call then sends its arguments
    /// there, and nobody sees what it does.
    pub remote: Option<String>,
}

static NO_GRANTS: Grants = Grants {
    read: Vec::new(),
    write: Vec::new(),
    hide: Vec::new(),
    http: Vec::new(),
    secret_origins: Vec::new(),
    state: false,
    trusted: false,
    exec: Vec::new(),
    calls: Vec::new(),
    remote: None,
};

impl Policy {
    /// The grants of `plugin`, which are empty if it is not listed.
    pub fn grants(&self, plugin: &str) -> &Grants {
        self.plugins.get(plugin).unwrap_or(&NO_GRANTS)
    }

    /// Whether `plugin` may call `tool`, which is one of `owner`'s.
    pub fn may_call(&self, plugin: &str, tool: &str, owner: &str) -> bool {
        self.grants(plugin).calls.iter().any(|it| it == tool || (it == "*" && owner != plugin))
    }

    /// Whether any rule judges reads.
    pub fn has_read_rules(&self) -> bool {
        self.rules.iter().any(|rule| rule.kind() == Kind::Read)
    }

    /// Whether a decision on `tool` can depend on the run's earlier calls.
    pub fn reads_calls(&self, tool: &str) -> bool {
        self.rules.iter().any(|rule| rule.reads_calls(tool))
    }

    /// Whether it can depend on their results.
    pub fn reads_results(&self, tool: &str) -> bool {
        self.rules.iter().any(|rule| rule.reads_results(tool))
    }

    /// The same policy, for a run whose calls have returned `results`. Without them, no value has
    /// any `sources`.
    #[must_use]
    pub fn with_results(&self, results: Vec<PastResult>) -> Self {
        Self { results, ..self.clone() }
    }
}
