//! The workspace's skills: those in use, the candidates, and the way from the one to the other.

mod candidate;
mod record;

use anyhow::{Context, Result};
use paddock_agent::run::Start;
use paddock_agent::skill::{self, Episode, Skill};
use paddock_agent::{StoreError, load};
use paddock_policy::GuestPath;
use paddock_store::{Database, Filter, RunStatus};

use crate::catalog::Catalog;
use crate::config::did_you_mean;
use crate::error::usage;
use crate::workspace::skills::{SkillFiles, in_use};

pub use self::candidate::Candidate;

pub use self::record::Record;
pub use self::record::Request;
pub use self::record::answer;
pub use self::record::is_request;
pub use self::record::waiting;

/// How many of the latest finished runs are mined, and searched for cases.
const RECENT_RUNS: usize = 1000;

/// Gives `start` the skills that are `named`, or else those that its task matches and the means to
/// load the others.
pub fn apply(catalog: &Catalog, named: Option<&[String]>, start: &mut Start) -> Result<()> {
    let library = in_use(&catalog.workspace);
    let find = |name: &String| {
        let entry = library.find(name).ok_or_else(|| no_such("skill", name, library.skills()));
        entry.map(|entry| &entry.skill)
    };
    let chosen = match named {
        Some(names) => names.iter().map(find).collect::<Result<_>>()?,
        None => skill::choose(&start.goal.to_string(), library.skills()),
    };
    let tools = catalog.tool_names();
    skill::brief(start, &chosen, &tools);
    let loadable = if named.is_some() { chosen } else { library.skills().collect() };
    skill::offer(start, loadable, &tools);
    Ok(())
}

/// The instructions of the skill `name`, or else the text of one `file` that comes with it.
/// `rules_allow` says whether the read rules let a file be shown.
pub(crate) fn read(
    catalog: &Catalog,
    name: &str,
    file: Option<&str>,
    rules_allow: &dyn Fn(&GuestPath) -> bool,
) -> Result<String> {
    let library = in_use(&catalog.workspace);
    let entry = library.find(name).with_context(|| format!("the skill `{name}` is not in use"))?;
    let files = SkillFiles::new(&catalog.workspace, entry, rules_allow)?;
    match file {
        Some(file) => files.read(file).with_context(|| format!("cannot read {file}")),
        None => Ok(skill::loaded(&entry.skill, &files.names())),
    }
}

/// The error for a `name` that is not among `known`.
pub fn no_such<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a Skill>,
) -> anyhow::Error {
    let hint = did_you_mean(name, known.map(|skill| skill.name.as_str()));
    let hint = hint.as_deref().unwrap_or("see `paddock skills list`");
    usage(format!("there is no {what} `{name}`; {hint}"))
}

/// The latest runs that went well, newest first. A damaged one is left out.
pub async fn episodes(store: &Database) -> Result<Vec<Episode>, StoreError> {
    let filter =
        Filter { status: Some(RunStatus::Finished), limit: RECENT_RUNS, ..Filter::default() };
    let mut episodes = Vec::new();
    for summary in store.list(&filter).await?.iter().filter(|run| run.steps > 0) {
        match load(store, &summary.run_id).await {
            Ok(run) => episodes.extend(Episode::of(&run)),
            Err(StoreError::Damaged { .. }) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(episodes)
}
