//! Runs the same cases with a skill and without it.

use std::path::Path;

use anyhow::{Result, bail};
use paddock_agent::eval::{Case, Regression, Report, Suite};
use paddock_agent::load;
use paddock_agent::run::{Briefing, Run, Start};
use paddock_agent::skill::{self, Episode, Skill};
use serde::Serialize;
use serde_json::Value;

use super::{Options, TrialObserver, suite};
use crate::harness::{Harness, ModelOverrides};
use crate::skills::{Record, episodes};
use crate::text::counted;

/// The most recorded runs that serve as cases.
const MAX_HELD_OUT: usize = 20;

/// One skill against the workspace as it is without it.
pub struct SkillEval<'a> {
    harness: &'a Harness,
    skill: &'a Skill,
    with: Vec<&'a Skill>,
    without: Vec<&'a Skill>,
}

/// How a skill fared.
#[derive(Serialize)]
pub struct Comparison {
    /// The results with it.
    pub with: Report,
    /// The results without it.
    pub without: Report,
    /// The pass rate that it needs.
    pub threshold: f64,
    /// The cases that do worse with it.
    pub regressions: Vec<Regression>,
}

impl<'a> SkillEval<'a> {
    /// A candidate is measured against the version of it that is in use, if there is one.
    pub fn new(harness: &'a Harness, skill: &'a Skill) -> Self {
        let in_use = || harness.workspace().skills.skills();
        let with = in_use().filter(|other| other.name != skill.name).chain([skill]).collect();
        let without = in_use().filter(|other| !std::ptr::eq(*other, skill)).collect();
        Self { harness, skill, with, without }
    }

    /// The cases of `file`, or else recorded runs, less those that the skill was mined from and
    /// those on which it has no bearing.
    pub async fn cases(&self, file: Option<&Path>) -> Result<Suite> {
        let name = &self.skill.name;
        let record = Record::read(self.harness.workspace(), name)?;
        let mut suite = match file {
            Some(file) => suite::load(file, self.harness.catalog())?,
            None => Suite::new(self.held_out(&record).await?),
        };
        let mut leave_out = |why: &str, unfit: &dyn Fn(&str) -> bool| {
            for case in suite.cases.extract_if(.., |case| unfit(&case.task)) {
                self.harness
                    .workspace()
                    .reporter()
                    .warn(&format!("the case `{}` is left out: {why}", case.name));
            }
        };
        leave_out("the skill was mined from its task", &|task| record.has_task(task));
        leave_out("its task does not load the skill", &|task| !self.bears_on(task));
        if suite.cases.is_empty() {
            bail!(
                "no case can test `{name}`: that takes a task which loads it, and which it was not \
                 mined from; run such a task, give it a `trigger`, or pass a --suite that has one"
            );
        }
        Ok(suite)
    }

    /// Runs `suite` both ways. Only the model can show a skill's effect, so `replies` do not count.
    pub async fn run(
        &self,
        suite: &Suite,
        repeat: usize,
        overrides: &ModelOverrides,
        observer: &dyn TrialObserver,
    ) -> Result<Comparison> {
        let offered = self.harness.catalog().tool_names();
        let side = async |label: &str, skills: &[&'a Skill]| {
            self.harness
                .workspace()
                .reporter()
                .note(&format!("{}, {label}:", counted(suite.cases.len(), "case")));
            let adjust = |start: &mut Start| {
                start.briefing = Briefing::default();
                skill::brief(start, &self.loaded(&start.goal.to_string(), skills), &offered);
                skill::offer(start, skills.iter().copied(), &offered);
            };
            let overrides = overrides.clone();
            let options =
                Options { label, repeat, overrides, live: true, observer, adjust: &adjust };
            super::run(self.harness, suite, &options).await
        };
        let without = side("without the skill", &self.without).await?;
        let with = side("with the skill", &self.with).await?;
        let (threshold, regressions) =
            (self.skill.evaluation.pass_rate_threshold, with.regressions(&without));
        Ok(Comparison { with, without, threshold, regressions })
    }

    /// A skill that loads only by name is tested as if it were named.
    fn loaded(&self, task: &str, skills: &[&'a Skill]) -> Vec<&'a Skill> {
        match skills.iter().find(|it| self.skill.manual && it.name == self.skill.name) {
            Some(named) => vec![named],
            None => skill::choose(task, skills.iter().copied()),
        }
    }

    fn bears_on(&self, task: &str) -> bool {
        let loads = |skills| self.loaded(task, skills).iter().any(|it| it.name == self.skill.name);
        loads(&self.with) || loads(&self.without)
    }

    /// Every run that the skill would have been part of, whichever tools that run took: a trigger
    /// that is too wide shows up as a regression.
    async fn held_out(&self, record: &Record) -> Result<Vec<Case>> {
        let mut episodes = episodes(self.harness.store()).await?;
        let mut seen = std::collections::HashSet::new();
        let fit = |episode: &Episode| {
            !record.has_task(&episode.task)
                && episode.route.iter().all(|tool| self.harness.catalog().tool(tool).is_some())
                && self.bears_on(&episode.task)
                && seen.insert(Episode::essence(&episode.task))
        };
        episodes.retain(fit);
        let mut cases = Vec::new();
        for episode in episodes.iter().take(MAX_HELD_OUT) {
            cases.push(self.case_of(&load(self.harness.store(), &episode.run).await?));
        }
        Ok(cases)
    }

    /// Expects the run's calls, with the arguments that its task spells out, and no other action.
    fn case_of(&self, run: &Run) -> Case {
        let mut case = Case::from_run(format!("run {}", run.id), run);
        let task = case.task.to_lowercase();
        let is_given = |value: &Value| {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_lowercase);
            text.contains(char::is_numeric) && task.contains(text.trim_end_matches(".0"))
        };
        let catalog = self.harness.catalog();
        case.expect.calls.retain(|call| catalog.tool(&call.tool).is_some());
        case.expect.calls.iter_mut().for_each(|call| call.args.retain(|_, value| is_given(value)));
        let acting = catalog.tools.iter().filter(|tool| !tool.read_only).map(|tool| tool.name());
        let unused = acting.filter(|tool| run.calls.iter().all(|call| call.name != *tool));
        case.expect.never = unused.map(str::to_owned).collect();
        // An answer that was remembered since makes for fewer asks.
        case.expect.asks = None;
        case
    }
}

impl Comparison {
    /// Each reason not to promote the skill.
    pub fn objections(&self) -> Vec<String> {
        let (rate, threshold) = (self.with.pass_rate(), self.threshold);
        let below = (rate < threshold)
            .then(|| format!("its pass rate of {rate:.2} is below the threshold of {threshold}"));
        below
            .into_iter()
            .chain(self.regressions.iter().map(|it| format!("regression: {it}")))
            .collect()
    }

    /// The result in one line.
    pub fn summary(&self) -> String {
        let (with, without) = (&self.with.totals, &self.without.totals);
        format!(
            "{} of {} passed with the skill and {} without; the threshold is {}",
            with.completed, with.trials, without.completed, self.threshold
        )
    }
}
