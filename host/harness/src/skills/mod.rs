//! The workspace's skills: those in use, the candidates, and the way from the one to the other.

mod candidate;
mod comparison;
mod library;
mod prompt;
mod record;
mod shelf;

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::Result;
use paddock_agent::run::Start;
use paddock_agent::skill::{self, Episode, Skill};
use paddock_agent::{StoreError, load};

pub(crate) use self::candidate::Candidate;
pub(crate) use self::comparison::{Comparison, Contest, SUITE_FILE};
pub(crate) use self::library::{Entry, Library, YAML_FILE};
pub(crate) use self::record::{Record, Request, answer, is_request, waiting};
pub(crate) use self::shelf::Shelf;
use crate::catalog::{Catalog, Tool};
use crate::config::did_you_mean;
use crate::exit::usage;
use crate::store::{Database, Filter};
use crate::workspace::Workspace;

/// How many of the latest finished runs are mined, and searched for cases.
const RECENT_RUNS: usize = 1000;

/// Which skills a run gets.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Selection {
    /// Use this skill, and not those that the task matches; may be given again
    #[arg(long = "skill", value_name = "NAME")]
    forced: Vec<String>,
    /// Use no skill
    #[arg(long, conflicts_with = "forced")]
    no_skills: bool,
}

impl Selection {
    /// These skills and no others.
    pub(crate) fn exactly(names: Vec<String>) -> Self {
        Self { no_skills: names.is_empty(), forced: names }
    }

    /// Gives `start` its skills.
    pub(crate) fn apply(&self, catalog: &Catalog, start: &mut Start) -> Result<()> {
        let library = in_use(&catalog.workspace);
        let chosen = if self.forced.is_empty() && !self.no_skills {
            skill::choose(&start.goal.to_string(), library.skills())
        } else {
            let named = |name: &String| {
                let entry =
                    library.find(name).ok_or_else(|| no_such("skill", name, library.skills()));
                entry.map(|entry| &entry.skill)
            };
            self.forced.iter().map(named).collect::<Result<_>>()?
        };
        skill::brief(start, &chosen, &tool_names(catalog));
        Ok(())
    }
}

/// The working skills were read with the config, so that their prompts could be frozen.
fn in_use(workspace: &Workspace) -> Cow<'_, Library> {
    match workspace.snapshot {
        Some(_) => Cow::Owned(Shelf::InUse.read(workspace)),
        None => Cow::Borrowed(&workspace.skills),
    }
}

/// What a release holds for the skills: their folder, and the prompts that they name.
pub(crate) fn paths(workspace: &Workspace) -> Vec<PathBuf> {
    let library = in_use(workspace);
    // A prompt that has been hidden since a release was made is still a part of that release.
    let hidden_since = library.refused.iter().filter(|_| workspace.snapshot.is_some());
    let prompts = library.prompts.iter().chain(hidden_since).cloned();
    prompts.chain([Shelf::InUse.folder(workspace)]).collect()
}

/// The error for a `name` that is not among `known`.
pub(crate) fn no_such<'a>(
    what: &str,
    name: &str,
    known: impl Iterator<Item = &'a Skill>,
) -> anyhow::Error {
    let hint = did_you_mean(name, known.map(|skill| skill.name.as_str()));
    let hint = hint.as_deref().unwrap_or("see `paddock skills list`");
    usage(format!("there is no {what} `{name}`; {hint}"))
}

/// The latest runs that went well, newest first.
pub(crate) async fn episodes(store: &Database) -> Result<Vec<Episode>, StoreError> {
    let filter = Filter { status: Some("finished"), limit: RECENT_RUNS, ..Filter::default() };
    let mut episodes = Vec::new();
    for summary in store.list(&filter).await?.iter().filter(|run| run.steps > 0) {
        episodes.extend(Episode::of(&load(store, &summary.run_id).await?));
    }
    Ok(episodes)
}

fn tool_names(catalog: &Catalog) -> Vec<&str> {
    catalog.tools.iter().map(Tool::name).collect()
}
