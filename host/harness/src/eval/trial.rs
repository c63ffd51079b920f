//! One run of one case.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Result};
use paddock_agent::eval::{Case, FileState, Trial};
use paddock_agent::model::{Model, ModelConfig};
use paddock_agent::run::{Review, Run};
use paddock_policy::Rule;
use serde_json::json;

use super::Options;
use super::copy::{Original, TempWorkspace};
use crate::catalog::Catalog;
use crate::error::usage;
use crate::harness::{Harness, RunHooks, Task};

/// What the trials of a suite have in common.
pub(super) struct TrialRunner<'a> {
    pub harness: &'a Harness,
    pub original: Original,
    pub side_effects: bool,
    pub options: &'a Options<'a>,
}

impl TrialRunner<'_> {
    /// Runs `case` in a copy of its own, and judges it.
    pub(super) async fn trial(&self, case: &Case) -> Result<Trial> {
        let copy = self.original.copy().context("cannot copy the workspace")?;
        for (path, text) in &case.files {
            copy.write(path, text)
                .map_err(|cause| usage(format!("cannot write {path}: {cause}")))?;
        }

        let mut files: BTreeMap<_, _> = (case.expect.files.keys())
            .map(|path| (path.clone(), FileState { before: copy.read(path), after: None }))
            .collect();
        let run = self.drive(case, &copy).await?;
        files.iter_mut().for_each(|(path, file)| file.after = copy.read(path));
        Ok(Trial::judge(case, &run, &files))
    }

    async fn drive(&self, case: &Case, copy: &TempWorkspace) -> Result<Run> {
        let mut catalog = self.harness.catalog().moved_to(copy.workspace.clone())?;
        if !self.side_effects {
            let rules = no_side_effects(&catalog)?;
            Arc::make_mut(&mut catalog.policy).rules.extend(rules);
        }
        let harness = self.harness.moved_to(catalog).await?;
        // A case answers asks by their tool, and expects each call to be allowed or denied.
        let task = Task::new(&case.task)
            .review(Review::Each)
            .with_vars(case.vars.clone())
            .with_workflow_or_plan(case.workflow.clone(), case.plan);
        let agent = harness.agent_on(self.models(case, copy)?)?;
        let mut prepared = harness.prepare_with(task, Some(agent)).await?;
        (self.options.adjust)(&mut prepared.start);

        let hooks = RunHooks { approver: Arc::new(case.approvals.clone()), ..harness.hooks() };
        let driver = prepared.begin(hooks).await?;
        driver.drive().await?;
        Ok(driver.recorder.read(Run::clone))
    }

    /// The workspace's models, or the case's replies with the first one's window and prices.
    fn models(&self, case: &Case, copy: &TempWorkspace) -> Result<Vec<Model>> {
        let Some(replies) = case.replies.as_ref().filter(|_| !self.options.live) else {
            return self.harness.models(&self.options.overrides, &|name| env::var(name).ok());
        };
        let script = copy.folder.path().join("replies.yaml");
        fs::write(&script, serde_saphyr::to_string(replies)?)?;
        let (real, mut config) = (&copy.workspace.config.model, ModelConfig::default());
        (config.script, config.prices) = (Some(script), real.prices);
        (config.context_window, config.max_tokens) = (real.context_window, real.max_tokens);
        Ok(Model::chain(&config, copy.folder.path(), &|_| None)?)
    }
}

/// The strictest rule wins, so neither another rule nor an approval can lift these. Policy
/// holds the first against every method that a request could be read as.
fn no_side_effects(catalog: &Catalog) -> serde_json::Result<Vec<Rule>> {
    let reason = "an evaluation sends no side effect unless its suite has `side_effects: true`";
    let when = "request.method != 'GET' && request.method != 'HEAD'";
    let requests = json!({ "action": "http", "when": when, "then": "deny", "reason": reason });
    let acting = catalog.tools.iter().filter(|tool| tool.acts_unseen());
    let calls = acting.map(
        |tool| json!({ "action": "call", "tool": tool.name(), "then": "deny", "reason": reason }),
    );
    [requests].into_iter().chain(calls).map(serde_json::from_value).collect()
}
