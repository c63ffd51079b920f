//! Policies from YAML, and runs to judge them in.

use std::collections::BTreeMap;

use paddock_policy::{
    Action, Caller, Change, ChangeKind, Decision, Grants, GuestPath, HttpGrant, Marks, Origin,
    PastCall, PathPattern, Policy, Remembered, Request, Rule, Situation, Verdict,
};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    hide: Vec<PathPattern>,
    public: Vec<PathPattern>,
    plugins: BTreeMap<String, Option<Plugin>>,
    rules: Vec<Rule>,
    approval: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Plugin {
    read: Vec<PathPattern>,
    write: Vec<PathPattern>,
    hide: Vec<PathPattern>,
    http: Vec<HttpGrant>,
    secrets: Vec<Origin>,
    state: bool,
}

/// A call of the tool `t` of the plugin `p`, with everything that a decision depends on.
#[derive(Clone, Default)]
pub(crate) struct Run {
    pub(crate) policy: Policy,
    pub(crate) args: Value,
    pub(crate) schema: Value,
    pub(crate) read_only: bool,
    pub(crate) approved: bool,
    pub(crate) marks: Marks,
    pub(crate) vars: BTreeMap<String, String>,
    pub(crate) calls: Vec<PastCall>,
    pub(crate) turns: Vec<String>,
    pub(crate) remembered: Vec<Remembered>,
}

impl Run {
    pub(crate) fn new(yaml: &str) -> Self {
        let config: Config = serde_saphyr::from_str(yaml).unwrap_or_else(|e| panic!("{e}"));
        let mut policy = Policy::default();
        (policy.hide, policy.public, policy.rules) = (config.hide, config.public, config.rules);
        policy.approval_tools.extend(config.approval);
        for (name, plugin) in config.plugins {
            let (plugin, mut grants) = (plugin.unwrap_or_default(), Grants::default());
            (grants.read, grants.write, grants.hide) = (plugin.read, plugin.write, plugin.hide);
            (grants.http, grants.secret_origins) = (plugin.http, plugin.secrets);
            grants.state = plugin.state;
            policy.plugins.insert(name, grants);
        }
        Self { policy, args: json!({}), ..Self::default() }
    }

    /// With these grants for `p`, and no rules.
    pub(crate) fn granted(grants: &str) -> Self {
        Self::new(&format!("plugins: {{ p: {{ {grants} }} }}"))
    }

    /// With every file and public host granted, and these rules.
    pub(crate) fn ruled(rules: &str) -> Self {
        let grants = "write: ['**'], http: ['* https://*/**'], secrets: ['https://own.example']";
        Self::new(&format!("plugins: {{ p: {{ {grants} }} }}\nrules: [{rules}]"))
    }

    /// With one rule, which denies `action` if `when` holds.
    pub(crate) fn denying(action: &str, when: &str) -> Self {
        Self::ruled(&json!({ "action": action, "when": when, "then": "deny" }).to_string())
    }

    pub(crate) fn with_args(&self, args: Value) -> Self {
        Self { args, ..self.clone() }
    }

    pub(crate) fn private(mut self) -> Self {
        self.marks.private = Some("read notes/salary.md".to_owned());
        self
    }

    pub(crate) fn typed(mut self, turn: &str) -> Self {
        self.turns.push(turn.to_owned());
        self
    }

    pub(crate) fn situation(&self) -> Situation<'_> {
        Situation {
            caller: Caller {
                plugin: "p",
                digest: "d1",
                tool: "t",
                args: &self.args,
                schema: &self.schema,
                read_only: self.read_only,
                approved: self.approved,
            },
            marks: &self.marks,
            vars: &self.vars,
            calls: &self.calls,
            user_words: &self.turns,
            remembered: &self.remembered,
        }
    }

    pub(crate) fn decide(&self, action: &Action) -> Decision {
        self.policy.decide(&self.situation(), action)
    }

    pub(crate) fn verdict(&self, action: &Action) -> Verdict {
        self.decide(action).verdict
    }

    /// Whether the one deny rule matches `action`, or else why it failed.
    pub(crate) fn holds(&self, action: &Action) -> Result<bool, String> {
        let decision = self.decide(action);
        match decision.basis {
            paddock_policy::Basis::Rule(_) => Ok(true),
            paddock_policy::Basis::Default => Ok(false),
            _ if decision.verdict == Verdict::Deny => Err(decision.reason),
            _ => panic!("{decision:?}"),
        }
    }

    /// Answers "always" to the ask that `action` brings.
    pub(crate) fn remember(&mut self, action: &Action) {
        let private = self.marks.private.is_some();
        for scope in self.decide(action).scopes {
            let (plugin, digest) = ("p".to_owned(), "d1".to_owned());
            self.remembered.push(Remembered { plugin, digest, scope, private });
        }
    }
}

pub(crate) fn path(text: &str) -> GuestPath {
    GuestPath::parse(text).unwrap()
}

pub(crate) fn read(text: &str) -> Action {
    Action::Read { path: path(text) }
}

/// A change of ten bytes; to a folder if `text` ends in `/`.
pub(crate) fn change(text: &str, kind: ChangeKind) -> Change {
    Change { path: path(text), kind, size: 10, folder: text.ends_with('/') }
}

/// Creates each of the space-separated paths.
pub(crate) fn create(paths: &str) -> Action {
    Action::Write { changes: paths.split(' ').map(|p| change(p, ChangeKind::Created)).collect() }
}

pub(crate) fn delete(text: &str) -> Action {
    Action::Write { changes: vec![change(text, ChangeKind::Deleted)] }
}

pub(crate) fn moved(from: &str, to: &str) -> Action {
    Action::Write { changes: vec![change(to, ChangeKind::Moved { from: path(from) })] }
}

/// From `METHOD URL`, then a line for each header, then a blank line and the body.
pub(crate) fn request(text: &str) -> Request {
    let (head, body) = text.split_once("\n\n").unwrap_or((text, ""));
    let mut lines = head.lines();
    let (method, url) = lines.next().unwrap().split_once(' ').unwrap();
    let headers = lines.map(|line| line.split_once(": ").unwrap());
    Request {
        method: method.to_owned(),
        url: url.parse().unwrap(),
        headers: headers.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        body: body.into(),
    }
}

pub(crate) fn http(text: &str) -> Action {
    Action::Http(request(text))
}

#[track_caller]
pub(crate) fn assert_says(message: impl ToString, expected: &str) {
    let message = message.to_string();
    assert!(message.contains(expected), "expected {expected:?} in {message:?}");
}
