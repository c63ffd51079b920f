//! Lets runs with the same instructions share one agent: its connections and its token counts.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use paddock_agent::Agent;

use super::error::complain;
use crate::harness::{Harness, Overrides};
use crate::workspace::disk::Stamp;

/// Enough for a release, its canary, and those of runs that have waited.
const KEPT: usize = 8;

/// The latest agents, newest first.
#[derive(Default)]
pub(super) struct Agents(Mutex<VecDeque<(Recipe, Arc<Agent>)>>);

/// Everything that an agent is made from.
#[derive(PartialEq)]
struct Recipe {
    config: String,
    version: String,
    scripts: Vec<Option<Stamp>>,
}

impl Agents {
    /// Whether this config has made an agent, or can now. If not, the operator is told why.
    pub(super) fn are_possible(&self, harness: &Harness) -> bool {
        let config = harness.workspace().config_digest();
        let has_one = self.known().iter().any(|(recipe, _)| recipe.config == config);
        let tell = |error| complain(format!("no run can start here: {error:#}"));
        has_one || self.of(harness, harness.version()).map_err(tell).is_ok()
    }

    /// The agent of `harness`, whose [version](Harness::version) the caller has read.
    pub(super) fn of(&self, harness: &Harness, version: Option<String>) -> Result<Arc<Agent>> {
        let make = || harness.agent(&Overrides::new()).map(Arc::new);
        let Some(version) = version else { return make() };
        let workspace = harness.workspace();
        let models = workspace.config.model.flatten();
        let scripts = models.iter().filter_map(|model| model.script.as_ref());
        let recipe = Recipe {
            config: workspace.config_digest().to_owned(),
            version,
            scripts: scripts.map(|path| Stamp::of(&workspace.root.join(path))).collect(),
        };
        let mut known = self.known();
        if let Some((_, agent)) = known.iter().find(|(made_from, _)| *made_from == recipe) {
            return Ok(Arc::clone(agent));
        }
        let agent = make()?;
        known.push_front((recipe, Arc::clone(&agent)));
        known.truncate(KEPT);
        Ok(agent)
    }

    fn known(&self) -> MutexGuard<'_, VecDeque<(Recipe, Arc<Agent>)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
