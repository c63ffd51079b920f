//! The least grants that cover what a run did.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;

use crate::files::is_state;
use crate::http::reading;
use crate::step::Step;
use crate::syntax::quoted;
use crate::{Action, Decision, GuestPath, HttpGrant, MissingGrant, PathPattern, Verdict};

/// Grants by plugin. It displays as the `plugins` section of a config, with refusals commented out.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Suggestion {
    plugins: BTreeMap<String, Suggested>,
}

#[derive(Clone, Debug, Default, Serialize)]
struct Suggested {
    read: Vec<String>,
    write: Vec<String>,
    http: BTreeSet<String>,
    state: bool,
    refused: BTreeSet<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Refusal {
    /// `None` where no grant would have helped.
    missing_grant: Option<MissingGrant>,
    reason: String,
}

/// The paths that one plugin used.
#[derive(Default)]
struct Paths {
    read: BTreeSet<GuestPath>,
    written: BTreeSet<GuestPath>,
}

/// Works out the least grants from a run's accesses, each with its plugin and its decision.
pub fn suggest<'a>(
    accesses: impl Iterator<Item = (&'a str, &'a Action, &'a Decision)>,
) -> Suggestion {
    let mut plugins = BTreeMap::<&str, (Suggested, Paths)>::new();
    for (plugin, action, decision) in accesses {
        let (suggested, paths) = plugins.entry(plugin).or_default();
        if decision.verdict == Verdict::Deny {
            let Decision { missing_grant, reason, .. } = decision.clone();
            suggested.refused.insert(Refusal { missing_grant, reason });
        } else {
            Step::each(action, |step| suggested.record(step, paths));
        }
    }
    let finish = |(plugin, (suggested, paths)): (&str, (Suggested, Paths))| {
        (plugin.to_owned(), Suggested { read: paths.reads(), write: paths.writes(), ..suggested })
    };
    Suggestion { plugins: plugins.into_iter().map(finish).collect() }
}

impl Suggested {
    fn record(&mut self, step: Step<'_>, paths: &mut Paths) {
        match step {
            Step::Call => {}
            Step::Read(path) if is_state(path) => self.state = true,
            Step::Write(write) if is_state(write.path) => self.state = true,
            Step::Read(path) => drop(paths.read.insert(path.clone())),
            Step::Write(write) if write.incidental => {}
            Step::Write(write) => drop(paths.written.insert(write.path.clone())),
            Step::Http { request, .. } => {
                for method in reading::methods(request) {
                    self.http.insert(HttpGrant::naming(&[method], &request.url, false));
                }
            }
        }
    }
}

impl Paths {
    /// Leaves out what a write grant implies, and folders that were only passed through.
    fn reads(&self) -> Vec<String> {
        let all = self.read.iter().chain(&self.written);
        let passed: BTreeSet<_> = all.flat_map(ancestors).collect();
        (self.read.iter())
            .filter(|path| !passed.contains(path) && !self.written.contains(path))
            .filter(|path| !self.is_in_written_folder(path))
            .map(PathPattern::naming)
            .collect()
    }

    fn writes(&self) -> Vec<String> {
        let own = self.written.iter().filter(|path| !self.is_in_written_folder(path));
        own.map(PathPattern::naming).collect()
    }

    fn is_in_written_folder(&self, path: &GuestPath) -> bool {
        ancestors(path).filter(|folder| self.written.contains(folder)).any(|folder| {
            PathPattern::naming(&folder).parse().is_ok_and(|grant: PathPattern| grant.covers(path))
        })
    }
}

fn ancestors(path: &GuestPath) -> impl Iterator<Item = GuestPath> + use<> {
    std::iter::successors(path.parent(), GuestPath::parent)
}

impl fmt::Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.plugins.is_empty() { "plugins: {}" } else { "plugins:" })?;
        for (name, plugin) in &self.plugins {
            let is_plain = name.bytes().all(|b| b.is_ascii_lowercase() || b"_-".contains(&b));
            write!(f, "\n  {}:{plugin}", if is_plain { name.clone() } else { quoted(name) })?;
        }
        Ok(())
    }
}

impl fmt::Display for Suggested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let http = Vec::from_iter(self.http.iter().cloned());
        for (key, grants) in [("read", &self.read), ("write", &self.write), ("http", &http)] {
            if !grants.is_empty() {
                write!(f, "\n    {key}:")?;
            }
            grants.iter().try_for_each(|grant| write!(f, "\n      - {}", quoted(grant)))?;
        }
        if self.state {
            f.write_str("\n    state: true")?;
        }
        // Quoting keeps a line break in a file's name from ending the comment.
        self.refused.iter().try_for_each(|refusal| match &refusal.missing_grant {
            Some(grant) => write!(f, "\n    # {grant}  # refused"),
            None => {
                write!(f, "\n    # refused, and no grant would help: {}", quoted(&refusal.reason))
            }
        })
    }
}
