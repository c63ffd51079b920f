//! Wires a workspace's catalog, store and model together, for every front end that starts runs.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use paddock_agent::model::Model;
use paddock_agent::run::{Event, Goal, Run, Start};
use paddock_agent::{Agent, Approver, Listener, Observer, Recorder, StoreError, drive_call};
use paddock_sandbox::runtime::Sandbox;
use tokio_util::sync::CancellationToken;

use crate::args::Global;
use crate::catalog::Catalog;
use crate::config::LongResults;
use crate::exit::usage;
use crate::gate::{SandboxGate, Services};
use crate::index::Index;
use crate::skills::Selection;
use crate::store::{Database, Filter, Session};
use crate::view::preparation;
use crate::workspace::{self, Workspace};
use crate::{failpoint, logs, output, route};

/// `--model` and `--base-url`, under the names of the settings that they stand in for.
pub(crate) type Overrides = BTreeMap<String, String>;

/// A workspace that is ready to run.
#[derive(Clone)]
pub(crate) struct Harness {
    pub services: Services,
    /// The release that its instructions come from. `None`: the working files.
    pub release: Option<String>,
    /// Once there is a config there must be one, since the defaults may well be looser.
    config: Option<PathBuf>,
    sandbox: Sandbox,
}

/// Who watches a run, answers its asks and can stop it.
#[derive(Clone)]
pub(crate) struct Attendance {
    pub approver: Arc<dyn Approver>,
    pub observer: Observer,
    pub cancel: CancellationToken,
}

impl Attendance {
    /// The observer for a run's recorder.
    pub(crate) fn observer(&self) -> Observer {
        let watching = Arc::clone(&self.observer);
        Arc::new(move |run: &Run, event: &Event| {
            watching(run, event);
            failpoint::pass();
        })
    }
}

impl Harness {
    /// Loads the config and the plugins, and says what was skipped or withheld.
    pub(crate) async fn open(global: &Global) -> Result<Self> {
        let workspace = Arc::new(Workspace::open(global.config.as_deref())?);
        logs::start(&workspace)?;
        let sandbox = workspace::sandbox()?;
        let catalog = load_catalog(Arc::clone(&workspace), &sandbox).await?;
        let (store, journal) = (open_store(&workspace).await?, workspace.journal()?);
        let index = Index::open(&catalog)?.map(Arc::new);
        let services = Services { catalog, index, store, journal: journal.into() };
        Ok(Self { services, release: None, config: config_file(&workspace), sandbox })
    }

    /// Picks up a changed config or plugin, and says whether there was one. Clones keep the old
    /// catalog, and so do the calls under way.
    pub(crate) async fn refresh(&mut self) -> Result<bool> {
        if !self.catalog().is_stale() {
            return Ok(false);
        }
        let workspace = Workspace::open(self.config.as_deref())?;
        self.config = self.config.take().or_else(|| config_file(&workspace));
        let catalog = load_catalog(workspace.into(), &self.sandbox).await?;
        (self.services.index, self.services.catalog) =
            (Index::open(&catalog)?.map(Arc::new), catalog);
        Ok(true)
    }

    pub(crate) fn catalog(&self) -> &Catalog {
        &self.services.catalog
    }

    pub(crate) fn workspace(&self) -> &Workspace {
        &self.catalog().workspace
    }

    pub(crate) fn store(&self) -> &Database {
        &self.services.store
    }

    /// A hash of its plugins and its policy. Workers take only runs that were queued under theirs.
    pub(crate) fn fingerprint(&self) -> String {
        self.catalog().fingerprint()
    }

    /// The configured model and its fallbacks. `env` supplies keys and the usual variables.
    pub(crate) fn models(
        &self,
        overrides: &Overrides,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Vec<Model>> {
        let flag = |setting: &str| overrides.get(setting).map(String::as_str);
        let config = self.workspace().config.model.clone();
        let config = config.with_flags(flag("model_name"), flag("base_url"), env);
        let mut models = Model::chain(&config, &self.workspace().root, env).map_err(usage)?;
        models.iter_mut().for_each(|model| model.watch_preparation(preparation::watcher()));
        Ok(models)
    }

    /// The agent that the config describes.
    pub(crate) fn agent(&self, overrides: &Overrides) -> Result<Agent> {
        self.agent_on(self.models(overrides, &|name| env::var(name).ok())?)
    }

    /// That agent, on the given models.
    pub(crate) fn agent_on(&self, models: Vec<Model>) -> Result<Agent> {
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
        agent.limits.steps = limits.max_iterations as usize;
        agent.limits.tokens = limits.max_tokens;
        agent.limits.cost = limits.max_cost;
        agent.limits.time = limits.max_seconds.map(Duration::from_secs);
        agent.limits.surge_factor = Some(limits.surge_factor).filter(|factor| *factor > 0.0);
        Ok(agent)
    }

    /// The start of a run in which a person gives `agent` a task, as the next turn of `session`.
    pub(crate) async fn task(&self, agent: &Agent, task: &str, session: Session) -> Result<Start> {
        self.task_with(&Selection::default(), agent, task, session).await
    }

    /// The same, with a say in which skills it gets.
    pub(crate) async fn task_with(
        &self,
        skills: &Selection,
        agent: &Agent,
        task: &str,
        session: Session,
    ) -> Result<Start> {
        let project = self.workspace().config.project.as_deref().unwrap_or_default();
        // A later turn carries the earlier ones, so it is compared with turns that carry as many.
        let kind = format!("task {project} {} {}", agent.model_name(), session.turns.len());
        let mut start = Start::new(Goal::Task(task.to_owned()), kind);
        let earlier_words = session.turns.iter().map(|turn| turn.task.clone());
        start.user_words = earlier_words.chain([task.to_owned()]).collect();
        let Session { mut turns, memory, marks, replies } = session;
        turns.drain(..turns.len().saturating_sub(memory.open_turns));
        (start.history, start.summary) = (turns, memory.summary);
        (start.marks, start.earlier_replies) = (marks, replies);
        start.surroundings = Some(self.catalog().surroundings());
        skills.apply(self.catalog(), &mut start)?;
        start.kind.extend(start.briefing.skills.iter().map(|skill| format!(" {skill}")));
        start.usual_tokens = self.store().usual_tokens(&start.kind).await?;
        Ok(start)
    }

    /// Begins a run. Nothing happens until it is [driven](Self::drive).
    pub(crate) fn start(&self, mut start: Start, attendance: &Attendance) -> Arc<Recorder> {
        if !matches!(start.goal, Goal::Call { .. }) {
            start.release = self.version();
        }
        Recorder::start(self.store().tenure(), start, attendance.observer()).into()
    }

    /// Takes up a stopped or interrupted run, unless another process has it. For a child, that
    /// means its root.
    pub(crate) async fn resume(&self, run: Run, attendance: &Attendance) -> Result<Arc<Recorder>> {
        let run = route::root_of(self.store(), run).await?;
        Ok(Recorder::resume(self.store().tenure(), run, attendance.observer()).await?.into())
    }

    /// Carries a run on until it stops: with `agent` if it has a task, without if it is one call.
    pub(crate) async fn drive(
        &self,
        recorder: &Arc<Recorder>,
        agent: Option<(&Agent, Listener<'_>)>,
        Attendance { approver, cancel, .. }: &Attendance,
    ) -> Result<(), StoreError> {
        let gate = SandboxGate::new(self.services.clone(), Arc::clone(approver));
        match agent {
            Some((agent, _)) if recorder.read(route::is_root) => {
                route::drive(&self.services, recorder, agent, approver, cancel).await
            }
            Some((agent, listener)) => {
                agent.drive(recorder, &gate, &**approver, listener, cancel).await
            }
            None => drive_call(recorder, &gate, cancel).await,
        }
    }
}

fn config_file(workspace: &Workspace) -> Option<PathBuf> {
    Some(workspace.config_path.clone()).filter(|path| path.exists())
}

async fn load_catalog(workspace: Arc<Workspace>, sandbox: &Sandbox) -> Result<Arc<Catalog>> {
    let catalog = Catalog::load(workspace, sandbox).await?;
    catalog.notices.iter().for_each(|notice| output::warn(notice));
    Ok(catalog.into())
}

/// The store of `workspace`, for commands that need no plugins.
pub(crate) async fn open_store(workspace: &Workspace) -> Result<Database> {
    Ok(match &workspace.config.store {
        Some(url) => Database::connect(url, &workspace.root).await?,
        None => Database::open(&workspace.state_dir()?)?,
    })
}

/// The id of the run that the operator means: a whole id, the start of one, or `last`.
pub(crate) async fn find_run(store: &Database, name: &str) -> Result<String> {
    let mut ids = match name {
        "last" => {
            let latest = store.list(&Filter { limit: 1, ..Filter::default() }).await?;
            latest.into_iter().map(|run| run.run_id).collect()
        }
        "" => Vec::new(),
        prefix => store.ids_starting(prefix).await?,
    };
    match (ids.pop(), ids.is_empty()) {
        (Some(id), true) => Ok(id),
        (Some(_), false) => {
            Err(usage(format!("several runs start with `{name}`; give more of the id")))
        }
        (None, _) => {
            Err(usage(format!("there is no run `{name}`; `paddock runs list` shows them")))
        }
    }
}

/// The run that the operator means.
pub(crate) async fn load_run(store: &Database, name: &str) -> Result<Run> {
    Ok(paddock_agent::load(store, &find_run(store, name).await?).await?)
}
