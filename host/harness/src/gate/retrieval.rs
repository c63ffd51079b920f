//! The index, as runs and plugins reach it. A passage is a read of its file.

use std::collections::BTreeSet;

use anyhow::Result;
use paddock_agent::knowledge::Passage;
use paddock_agent::run::{Event, Reference, Run};
use paddock_agent::{Halt, Recorder};
use paddock_policy::{
    Action, Basis, Caller, Decision, Grants, GuestPath, Marks, PathPattern, Policy, Situation,
    Verdict, Visibility,
};
use paddock_sandbox::{Excerpt, Ruling, Search};
use serde_json::json;

use super::guard::CallGuard;
use super::{Services, file_marks};
use crate::catalog::Catalog;
use crate::index::{Found, Index};

/// The name under which rules meet the host's own retrieval. No plugin can have it.
const RETRIEVAL: &str = "(retrieval)";
/// How many files that cannot be indexed a run warns of. `paddock index` names them all.
const SKIPS_NAMED: usize = 3;
/// The most folders that the model is told of.
const FOLDERS: usize = 12;

/// Brings a run's passages up to date. A run goes on without them if the index fails.
pub(super) async fn retrieve(
    services: &Services,
    index: &Index,
    recorder: &Recorder,
    query: &str,
    is_new: bool,
) {
    revoke(&services.catalog, recorder);
    let notice = look_up(services, index, recorder, query, is_new).await;
    notice
        .unwrap_or_else(|error| Some(failure(&error)))
        .into_iter()
        .for_each(|notice| warn(recorder, notice));
}

/// Takes out the passages that a changed policy, or a new mark of the run, now keeps from it.
fn revoke(catalog: &Catalog, recorder: &Recorder) {
    let (policy, reader) = (&catalog.policy, Reader::new(&catalog.policy));
    let files: BTreeSet<_> = recorder.read(|run| {
        let is_refused = |path: &&GuestPath| {
            policy.is_hidden_from_any(path)
                || reader.judge(run, path).is_some_and(|it| it.verdict != Verdict::Allow)
        };
        let found = run.reference.iter().flat_map(|it| &it.passages).map(|it| &it.path);
        let known: BTreeSet<_> = found.chain(run.seen_versions().map(|(path, _)| path)).collect();
        known.into_iter().filter(is_refused).cloned().collect()
    });
    if !files.is_empty() {
        recorder.record(Event::Revoked(files.into_iter().collect()));
    }
}

/// Takes out the passages that an index gave before it was turned off. Nothing could check them.
pub(super) fn revoke_all(recorder: &Recorder) {
    let files: Vec<_> = recorder.read(|run| run.seen_versions().map(|it| it.0.clone()).collect());
    if !files.is_empty() {
        recorder.record(Event::Revoked(files));
    }
}

fn failure(error: &anyhow::Error) -> String {
    format!("the index could not be searched: {error:#}")
}

fn warn(recorder: &Recorder, notice: String) {
    if recorder.read(|run| !run.warnings.contains(&notice)) {
        recorder.record(Event::Warned(notice));
    }
}

async fn look_up(
    services: &Services,
    index: &Index,
    recorder: &Recorder,
    query: &str,
    is_new: bool,
) -> Result<Option<String>> {
    let (catalog, refreshed) = (&services.catalog, index.refresh().await?);
    for skipped in refreshed.skipped.iter().take(SKIPS_NAMED) {
        warn(recorder, format!("{} is not indexed: {}", skipped.path, skipped.reason));
    }

    // Another run, or a tool of this one, may have been the first to refresh the index.
    let (is_stale, edited) = outdated(index, recorder).await?;
    if !is_new && !is_stale && edited.is_empty() && refreshed.updated + refreshed.removed == 0 {
        return Ok(None);
    }
    let reader = Reader::new(&catalog.policy);
    let allow = |path: &GuestPath| {
        if services.is_held(path) {
            return false;
        }
        let Some(decision) = recorder.read(|run| reader.judge(run, path)) else { return true };
        if let Basis::BrokenRule(_) = decision.basis {
            warn(recorder, format!("passages are left out: {}", decision.reason));
        }
        // Nobody is asked about a passage that no one asked for, so an ask keeps it out too.
        decision.verdict == Verdict::Allow
    };
    let Found { passages, notice } =
        index.search(query, catalog.workspace.config.context.rag.top_k, &allow).await?;

    let overview = index.overview(&allow).await?;
    // A private folder's name is private too, unless the operator wrote it.
    let public =
        overview.iter().map(|(folder, _)| folder).filter(|folder| catalog.policy.is_public(folder));
    let named: BTreeSet<_> =
        catalog.workspace.config.context.rag.sources.iter().chain(public).collect();
    let folders = named.into_iter().take(FOLDERS).map(ToString::to_string).collect();
    let reference = Reference {
        passages,
        files: overview.iter().map(|(_, files)| files).sum(),
        folders,
        edited,
    };

    let private =
        reference.passages.iter().find(|passage| !catalog.policy.is_public(&passage.path));
    if let Some(passage) = private.filter(|_| recorder.read(|run| run.marks.private.is_none())) {
        recorder.record(Event::Marked(Marks {
            private: Some(format!("retrieved {}", passage.path)),
            untrusted: None,
        }));
    }
    if recorder.read(|run| run.marks.untrusted.is_none()) {
        let files: Vec<_> = reference.passages.iter().map(|it| &it.path).collect();
        if let untrusted @ Some(_) = file_marks::of_files(&services.store, &files).await? {
            recorder.record(Event::Marked(Marks { private: None, untrusted }));
        }
    }
    if !reference.edited.is_empty()
        || recorder.read(|run| run.reference.as_ref().is_none_or(|it| differ(it, &reference)))
    {
        recorder.record(Event::Retrieved(reference));
    }
    Ok(notice)
}

fn differ(a: &Reference, b: &Reference) -> bool {
    let content = |it: &Passage| (it.path.clone(), it.version.clone(), it.text.clone());
    !a.passages.iter().map(content).eq(b.passages.iter().map(content))
}

/// Compares the passages of a run with the index. Gives whether its latest search found text that
/// the index no longer has, and the files that someone else has changed since the model saw them.
async fn outdated(index: &Index, recorder: &Recorder) -> Result<(bool, Vec<GuestPath>)> {
    type Versions = Vec<(GuestPath, String)>;
    let (found, seen): (Versions, Versions) = recorder.read(|run| {
        let found = run.reference.iter().flat_map(|it| &it.passages);
        let seen = run.seen_versions().map(|(path, version)| (path.clone(), version.to_owned()));
        (found.map(|it| (it.path.clone(), it.version.clone())).collect(), seen.collect())
    });
    let today =
        index.versions(found.iter().chain(&seen).map(|(path, _)| path.clone()).collect()).await?;
    let differs =
        |(path, then): &(GuestPath, String)| today.get(path).map_or("", String::as_str) != then;
    let edited: BTreeSet<_> = seen.into_iter().filter(differs).map(|(path, _)| path).collect();
    Ok((found.iter().any(differs), edited.into_iter().collect()))
}

/// Whether the read rules let the host show `path` to the model of `run`, with nobody asked.
pub(crate) fn rules_allow(policy: &Policy, run: &Run, path: &GuestPath) -> bool {
    Reader::new(policy).judge(run, path).is_none_or(|it| it.verdict == Verdict::Allow)
}

/// Holds retrieval to the read rules. As with `hide`, what one tool may not read is kept out.
struct Reader<'a> {
    /// With a grant of everything for each reader, so that only rules decide.
    policy: Policy,
    /// A plugin and a tool for each rule, with the host's own name where the rule names none.
    readers: Vec<(&'a str, &'a str)>,
}

impl<'a> Reader<'a> {
    fn new(policy: &'a Policy) -> Self {
        let named = policy
            .rules
            .iter()
            .map(|it| (it.plugin().unwrap_or(RETRIEVAL), it.tool().unwrap_or(RETRIEVAL)));
        let readers: Vec<_> = named.collect::<BTreeSet<_>>().into_iter().collect();
        let (mut open, mut everything) = (Policy::default(), Grants::default());
        everything.read.extend("**".parse::<PathPattern>());
        open.rules.clone_from(&policy.rules);
        open.plugins =
            readers.iter().map(|(plugin, _)| ((*plugin).to_owned(), everything.clone())).collect();
        Self { policy: open, readers }
    }

    /// The strictest decision on reading `path`, if there are rules.
    fn judge(&self, run: &Run, path: &GuestPath) -> Option<Decision> {
        let (nothing, read) = (&json!({}), Action::Read { path: path.clone() });
        let decide = |&(plugin, tool): &(&str, &str)| {
            let situation = Situation {
                caller: Caller {
                    plugin,
                    digest: "",
                    tool,
                    args: nothing,
                    schema: nothing,
                    read_only: true,
                    approved: false,
                },
                marks: &run.marks,
                vars: &run.start.vars,
                calls: &[],
                user_words: &run.user_words,
                remembered: &[],
            };
            self.policy.decide(&situation, &read)
        };
        self.readers.iter().map(decide).max_by_key(|decision| decision.verdict)
    }
}

impl CallGuard {
    /// Answers the `knowledge` import from the files that the plugin may read.
    pub(super) async fn search_index(
        &self,
        query: &str,
        limit: usize,
        is_first: bool,
    ) -> Result<Search, Halt> {
        let context = &self.context;
        let Some(index) = &context.services.index else {
            return Ok(Search::Failed(
                "there is no index; the operator can set `context.rag.sources`".to_owned(),
            ));
        };
        let allow = |path: &GuestPath| {
            context.policy().visibility(context.plugin(), path) == Visibility::Granted
                && !context.services.is_held(path)
                && context.decide(&Action::Read { path: path.clone() }).verdict != Verdict::Deny
        };
        let found = async {
            // Indexing, and waiting behind other searches, may take longer than any call may.
            let _paused = is_first.then(|| self.clock.pause_for_host());
            if is_first {
                index.refresh().await?;
            }
            index.search(query, limit, &allow).await
        };
        let Found { passages, notice } = match found.await {
            Ok(found) => found,
            Err(error) => {
                warn(&context.recorder, failure(&error));
                return Ok(Search::Failed("the index could not be searched".to_owned()));
            }
        };
        notice.into_iter().for_each(|notice| warn(&context.recorder, notice));
        let mut excerpts = Vec::new();
        for Passage { path, heading, text, modified, .. } in passages {
            self.inputs.add(&path);
            if self.may_read(&path).await? == Ruling::Allow {
                excerpts.push(Excerpt { path, heading, text, modified: format!("{modified:.0}") });
            }
        }
        Ok(Search::Found(excerpts))
    }
}
