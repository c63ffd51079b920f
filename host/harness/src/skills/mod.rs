//! The workspace's skills: those in use, the candidates, and the way from the one to the other.

mod candidate;
mod record;

use anyhow::Result;
use paddock_agent::run::Start;
use paddock_agent::skill::{self, Episode, Skill};
use paddock_agent::{StoreError, load};
use paddock_store::{Database, Filter, RunStatus};

use crate::catalog::Catalog;
use crate::config::did_you_mean;
use crate::error::usage;
use crate::workspace::skills::in_use;

pub use self::candidate::Candidate;

pub use self::record::Record;
pub use self::record::Request;
pub use self::record::answer;
pub use self::record::is_request;
pub use self::record::waiting;

/// How many of the latest finished runs are mined, and searched for cases.
const RECENT_RUNS: usize = 1000;

/// Gives `start` the skills that are `named`, or else those that its task matches.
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
    skill::brief(start, &chosen, &catalog.tool_names());
    Ok(())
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
