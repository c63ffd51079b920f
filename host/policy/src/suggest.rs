//! The least grants that cover what a run did.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Serialize, Serializer};

use crate::action::reading;
use crate::exec_grant;
use crate::files::is_state;
use crate::part::ActionPart;
use crate::pattern::is_sensitive;
use crate::syntax::quoted;
use crate::{
    Action, Decision, Exec, GuestPath, HttpGrant, MissingGrant, PathPattern, Policy, Verdict,
};

/// Grants by plugin. It displays as the `plugins` section of a config, with refusals commented out.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Suggestion {
    plugins: BTreeMap<String, Used>,
}

/// What one plugin did and tried.
#[derive(Clone, Debug, Default)]
struct Used {
    read: BTreeSet<GuestPath>,
    listed: BTreeSet<GuestPath>,
    /// The read grants to suggest, if not all the reads are known.
    kept_reads: Option<BTreeSet<String>>,
    written: BTreeSet<GuestPath>,
    http: BTreeSet<String>,
    exec: BTreeSet<String>,
    calls: BTreeSet<String>,
    state: bool,
    refused: BTreeSet<Refusal>,
}

/// The grants that cover it.
#[derive(Serialize)]
struct SmallestGrants<'a> {
    read: BTreeSet<String>,
    write: BTreeSet<String>,
    http: &'a BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    exec: &'a BTreeSet<String>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    calls: &'a BTreeSet<String>,
    state: bool,
    refused: &'a BTreeSet<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Refusal {
    /// `None` where no grant would have helped.
    missing_grant: Option<MissingGrant>,
    reason: String,
}

/// Works out the least grants from a run's accesses, each with its plugin and its decision.
pub fn suggest<'a>(
    accesses: impl Iterator<Item = (&'a str, &'a Action, &'a Decision)>,
) -> Suggestion {
    let mut suggestion = Suggestion::default();
    for (plugin, action, decision) in accesses {
        let used = suggestion.plugins.entry(plugin.to_owned()).or_default();
        if decision.verdict == Verdict::Deny {
            used.refuse(decision);
        } else {
            ActionPart::each(action, |part| used.record(part));
        }
    }
    suggestion
}

impl Suggestion {
    /// Adds `folder/*` for a folder that `plugin` listed. If `policy` showed only part of that
    /// folder, it adds nothing, since that would be more than the run had.
    pub fn add_listing(&mut self, policy: &Policy, plugin: &str, folder: &GuestPath) {
        let grants = policy.grants(plugin);
        let used = self.plugins.entry(plugin.to_owned()).or_default();
        if is_state(folder) {
            used.state = true;
        } else if grants.read.iter().chain(&grants.write).any(|grant| grant.covers_all_of(folder)) {
            used.listed.insert(folder.clone());
        }
    }

    /// Adds the entry of `policy` by which `plugin` started a program, or else the refusal. A
    /// program's reads are not known, so the plugin keeps its read grants.
    pub fn add_exec(&mut self, policy: &Policy, plugin: &str, exec: &Exec, decision: &Decision) {
        let used = self.plugins.entry(plugin.to_owned()).or_default();
        if decision.verdict == Verdict::Deny {
            return used.refuse(decision);
        }
        used.exec.extend(
            exec_grant::covering(&policy.grants(plugin).exec, exec).map(ToString::to_string),
        );
        self.keep_reads(policy, plugin);
    }

    /// Adds a `tool` that `plugin` called.
    pub fn add_call(&mut self, plugin: &str, tool: &str) {
        self.plugins.entry(plugin.to_owned()).or_default().calls.insert(tool.to_owned());
    }

    /// Lets `plugin` read all that `policy` does. For a run that read too many files to record.
    pub fn keep_reads(&mut self, policy: &Policy, plugin: &str) {
        let grants = policy.grants(plugin);
        let patterns = grants.read.iter().chain(&grants.write).map(PathPattern::to_string);
        self.plugins.entry(plugin.to_owned()).or_default().kept_reads = Some(patterns.collect());
    }
}

impl Used {
    fn refuse(&mut self, decision: &Decision) {
        let Decision { missing_grant, reason, .. } = decision.clone();
        self.refused.insert(Refusal { missing_grant, reason });
    }

    fn record(&mut self, part: ActionPart<'_>) {
        match part {
            ActionPart::Call | ActionPart::Exec(_) => {}
            ActionPart::Read(path) if is_state(path) => self.state = true,
            ActionPart::Write(write) if is_state(write.path) => self.state = true,
            ActionPart::Read(path) => drop(self.read.insert(path.clone())),
            ActionPart::Write(write) if write.incidental => {}
            ActionPart::Write(write) => drop(self.written.insert(write.path.clone())),
            ActionPart::Http { request, .. } => {
                for method in reading::methods(request) {
                    self.http.insert(HttpGrant::naming(&[method], &request.url, false));
                }
            }
        }
    }

    fn least(&self) -> SmallestGrants<'_> {
        let is_writable = |path: &&GuestPath| {
            self.written.contains(path) || lies_in(path, &self.written, usize::MAX)
        };
        let files =
            self.read.iter().filter(|path| !is_writable(path) && !lies_in(path, &self.listed, 1));
        let folders = self.listed.iter().filter(|path| !is_writable(path)).map(|folder| {
            if folder.is_root() { "*".to_owned() } else { PathPattern::naming(folder) + "/*" }
        });
        let written = self.written.iter().filter(|path| !lies_in(path, &self.written, usize::MAX));
        SmallestGrants {
            read: match &self.kept_reads {
                Some(patterns) => patterns.iter().cloned().collect(),
                None => files.map(PathPattern::naming).chain(folders).collect(),
            },
            write: written.map(PathPattern::naming).collect(),
            http: &self.http,
            exec: &self.exec,
            calls: &self.calls,
            state: self.state,
            refused: &self.refused,
        }
    }
}

/// Whether a wildcard of up to `levels` names leads from one of `folders` to `path`.
fn lies_in(path: &GuestPath, folders: &BTreeSet<GuestPath>, levels: usize) -> bool {
    let upwards =
        path.segments().rev().zip(std::iter::successors(path.parent(), GuestPath::parent));
    (upwards.take(levels).take_while(|(name, _)| !is_sensitive(name)))
        .any(|(_, folder)| folders.contains(&folder))
}

impl Serialize for Used {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.least().serialize(to)
    }
}

impl fmt::Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.plugins.is_empty() { "plugins: {}" } else { "plugins:" })?;
        for (name, plugin) in &self.plugins {
            let is_plain = name.bytes().all(|b| b.is_ascii_lowercase() || b"_-".contains(&b));
            let name = if is_plain { name.clone() } else { quoted(name) };
            write!(f, "\n  {name}:{}", plugin.least())?;
        }
        Ok(())
    }
}

impl fmt::Display for SmallestGrants<'_> {
    /// Each refused grant sits in its list, so that taking away the `#` is enough. Quoting keeps a
    /// line break in a file's name from ending a comment.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let missing = || self.refused.iter().filter_map(|refusal| refusal.missing_grant.as_ref());
        let lists = [("read", &self.read), ("write", &self.write), ("http", self.http)];
        for (key, used) in lists.into_iter().chain([("exec", self.exec), ("calls", self.calls)]) {
            let refused: BTreeSet<_> =
                missing().filter_map(MissingGrant::entry).filter(|(of, _)| *of == key).collect();
            if !used.is_empty() {
                write!(f, "\n    {key}:")?;
            } else if !refused.is_empty() {
                write!(f, "\n    # {key}:")?;
            }
            for grant in used {
                write!(f, "\n      - {}", quoted(grant))?;
            }
            for (_, grant) in refused {
                write!(f, "\n      # - {}  # refused", quoted(grant))?;
            }
        }
        if self.state {
            f.write_str("\n    state: true")?;
        } else if missing().any(|grant| *grant == MissingGrant::State) {
            f.write_str("\n    # state: true  # refused")?;
        }
        for refusal in self.refused.iter().filter(|refusal| refusal.missing_grant.is_none()) {
            write!(f, "\n    # refused, and no grant would help: {}", quoted(&refusal.reason))?;
        }
        Ok(())
    }
}
