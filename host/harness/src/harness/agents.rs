//! Makes the agent that the config describes. Runs with the same settings share one, and with it
//! its connections, its token counts and any embedded model.

use std::collections::VecDeque;
use std::env;
use std::sync::Arc;

use anyhow::Result;
use paddock_agent::Agent;
use paddock_agent::model::Model;
use parking_lot::Mutex;

use super::Harness;
use super::task::ModelOverrides;
use crate::config::LongResults;
use crate::disk::Stamp;
use crate::error::usage;

/// Enough for a release, its canary, and those of runs that have waited.
const KEPT: usize = 8;

/// The latest agents, newest first.
#[derive(Default)]
pub(super) struct AgentCache(Mutex<VecDeque<(CacheKey, Arc<Agent>)>>);

/// Everything that an agent is made from.
#[derive(PartialEq)]
struct CacheKey {
    config: String,
    version: String,
    overrides: ModelOverrides,
    scripts: Vec<Option<Stamp>>,
}

impl Harness {
    /// Fails unless this config has made an agent, or can now.
    #[doc(hidden)]
    pub fn check_agent(&self, overrides: &ModelOverrides) -> Result<()> {
        let config = self.workspace().config_digest();
        let is_it = |key: &CacheKey| key.config == config && key.overrides == *overrides;
        if self.shared.agents.0.lock().iter().any(|(key, _)| is_it(key)) {
            return Ok(());
        }
        self.agent(self.version(), overrides).map(drop)
    }

    /// The agent of this harness, whose [version](Self::version) the caller has read.
    pub(super) fn agent(
        &self,
        version: Option<String>,
        overrides: &ModelOverrides,
    ) -> Result<Arc<Agent>> {
        let make =
            || self.agent_on(self.models(overrides, &|name| env::var(name).ok())?).map(Arc::new);
        let Some(version) = version else { return make() };
        let workspace = self.workspace();
        let models = workspace.config.model.flatten();
        let scripts = models.iter().filter_map(|model| model.script.as_ref());
        let key = CacheKey {
            config: workspace.config_digest().to_owned(),
            version,
            overrides: overrides.clone(),
            scripts: scripts.map(|path| Stamp::of(&workspace.root.join(path))).collect(),
        };
        let mut known = self.shared.agents.0.lock();
        if let Some((_, agent)) = known.iter().find(|(known, _)| *known == key) {
            return Ok(Arc::clone(agent));
        }
        let agent = make()?;
        known.push_front((key, Arc::clone(&agent)));
        known.truncate(KEPT);
        Ok(agent)
    }

    /// The configured model and its fallbacks. `env` supplies keys and the usual variables.
    #[doc(hidden)]
    pub fn models(
        &self,
        overrides: &ModelOverrides,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Vec<Model>> {
        let flag = |setting: &str| overrides.get(setting).map(String::as_str);
        let config = self.workspace().config.model.clone();
        let config = config.with_flags(flag("model_name"), flag("base_url"), env);
        let mut models = Model::chain(&config, &self.workspace().root, env).map_err(usage)?;
        for model in &mut models {
            let reporter = Arc::clone(self.workspace().reporter());
            model.watch_preparation(move |progress| reporter.model_progress(progress));
        }
        Ok(models)
    }

    /// The agent that the config describes, on the given models.
    #[doc(hidden)]
    pub fn agent_on(&self, models: Vec<Model>) -> Result<Agent> {
        let workspace = self.workspace();
        let (context, limits) = (&workspace.config.context, &workspace.config.r#loop);
        let unpriced =
            |model: &&Model| !model.is_embedded() && model.cost(Default::default()).is_none();
        if let Some(model) = limits.max_cost.and_then(|_| models.iter().find(unpriced)) {
            let name = model.name();
            return Err(usage(format!(
                "`loop.max_cost` cannot be kept without `prices` for the model {name}"
            )));
        }
        let mut agent = Agent::new(models, workspace.system_prompt()?.as_deref());
        agent.budget.max_context_tokens = context.max_context_tokens.map(|tokens| tokens as usize);
        agent.budget.reserve_output_tokens =
            context.reserve_output_tokens.map(|tokens| tokens as usize);
        agent.budget.shares = context.shares;
        agent.examples = workspace.examples()?;
        agent.require_evidence = context.require_evidence;
        agent.summarise_results = context.long_results == LongResults::Summarise;
        agent.limits = limits.limits();
        Ok(agent)
    }
}
