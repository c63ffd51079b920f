//! Finds the routes through the tools that successful runs keep taking, and drafts skills of them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::matching::{Task, Trigger};
use super::phrases::{Vocabulary, Wording};
use super::words::Terms;
use super::{ContextTemplate, Skill};
use crate::context::tools::host_tool;
use crate::model::ToolSpec;
use crate::prompts::say;
use crate::run::{CallStatus, Goal, Run, Status};

const MAX_ROUTE: usize = 8;
const MAX_DRAFTS: usize = 10;
const MAX_TRIGGERS: usize = 5;
const MAX_CASES: usize = 5;
/// How many runs a draft learns its words from, and how many others it is told apart from.
const SAMPLE: usize = 50;
/// One in this many different tasks is kept back for the evaluation.
const HOLD_OUT: usize = 3;

/// All that mining knows of a run. Results, files and answers are no part of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Episode {
    /// The run's id.
    pub run: String,
    /// What it was asked.
    pub task: String,
    /// The tools that it called with success, in order, without immediate repeats.
    pub route: Vec<String>,
    /// The texts in its arguments, which a draft must not hold.
    pub(super) values: Vec<String>,
}

impl Episode {
    /// `run`, if it went well and its task stands on its own: it finished, and nothing in it was
    /// refused, left in doubt or undone.
    pub fn of(run: &Run) -> Option<Self> {
        let Goal::Task(task) = &run.start.goal else { return None };
        let start = &run.start;
        let alone = start.parent.is_none() && start.earlier_replies == 0 && start.input.is_none();
        let went_well = run.status() == Status::Finished
            && run.asked_calls().last().is_none_or(|call| call.status() == CallStatus::Ok)
            && run.calls.iter().all(|call| {
                !call.undone && matches!(call.status(), CallStatus::Ok | CallStatus::Error)
            });
        let done = run.asked_calls().filter(|call| call.status() == CallStatus::Ok);
        let of_plugins = done.filter(|call| host_tool(&call.name).is_none());
        let mut route: Vec<_> = of_plugins.map(|call| call.name.clone()).collect();
        route.dedup();
        let values = run.calls.iter().filter_map(|call| call.args()).flat_map(texts).collect();
        (alone && went_well).then(|| Self {
            run: run.id.clone(),
            task: task.clone(),
            route,
            values,
        })
    }

    /// Whether it called the tools of `route` one after another.
    pub fn follows(&self, route: &[String]) -> bool {
        !route.is_empty() && self.route.windows(route.len()).any(|part| part == route)
    }

    /// What two tasks share if they differ only in case, spacing and punctuation.
    pub fn essence(task: &str) -> String {
        crate::knowledge::terms(task).join(" ")
    }
}

fn texts(value: &Value) -> Vec<String> {
    let (mut found, mut open) = (Vec::new(), vec![value]);
    while let Some(value) = open.pop() {
        match value {
            Value::String(text) => found.push(text.clone()),
            Value::Array(items) => open.extend(items),
            Value::Object(fields) => open.extend(fields.values()),
            _ => {}
        }
    }
    found
}

/// A skill that runs suggest.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Draft<'a> {
    /// The skill. Its `tool_order` is the route.
    pub skill: Skill,
    /// Tasks for eval cases, with a blank for each value.
    pub tasks: Vec<String>,
    /// The runs that it was made from.
    pub mined: Vec<&'a Episode>,
    /// The runs with its route that were kept back to evaluate it.
    pub held_out: Vec<&'a Episode>,
}

/// A draft for each route of two or more `tools` that at least `min_runs` episodes take, the most
/// common first. A route that occurs only inside a longer one is left out.
pub fn mine<'a>(episodes: &'a [Episode], tools: &[&ToolSpec], min_runs: usize) -> Vec<Draft<'a>> {
    let offered = |name: &String| tools.iter().any(|tool| tool.name == *name);
    let mut counts = BTreeMap::<&[String], usize>::new();
    for episode in episodes {
        let parts = (2..=MAX_ROUTE).flat_map(|length| episode.route.windows(length));
        for part in parts.filter(|part| part.iter().all(offered)).collect::<BTreeSet<_>>() {
            *counts.entry(part).or_default() += 1;
        }
    }
    counts.retain(|_, count| *count >= min_runs);
    let mut routes = counts.clone();
    for (longer, count) in &counts {
        for part in longer.windows(longer.len() - 1).filter(|it| counts.get(it) == Some(count)) {
            routes.remove(part);
        }
    }
    let mut routes: Vec<_> = routes.into_iter().collect();
    routes.sort_by_key(|(_, count)| Reverse(*count));
    routes.into_iter().take(MAX_DRAFTS).map(|(route, _)| draft(route, episodes, tools)).collect()
}

fn draft<'a>(route: &[String], episodes: &'a [Episode], tools: &[&ToolSpec]) -> Draft<'a> {
    let (following, others): (Vec<_>, Vec<_>) = episodes.iter().partition(|it| it.follows(route));
    let vocabulary = Vocabulary::new(tools, following.iter().flat_map(|it| &it.values));
    let (mined, held_out) = hold_out(following);
    let wordings: Vec<_> =
        mined.iter().take(SAMPLE).map(|episode| vocabulary.wording(&episode.task)).collect();
    let tasks: BTreeSet<String> = wordings.iter().map(Wording::template).collect();
    let skill = Skill {
        name: name_of(route),
        description: say!("skills/mined-description", tools = route.join(", then ")),
        trigger: triggers(&phrases(&wordings, route), &mined, &others),
        instructions: say!("skills/mined-instructions"),
        context_template: ContextTemplate { tool_order: route.to_vec(), ..Default::default() },
        ..Skill::default()
    };
    Draft { skill, tasks: tasks.into_iter().take(MAX_CASES).collect(), mined, held_out }
}

/// The tools' names or, if that is too long for a name, their start and a hash.
fn name_of(route: &[String]) -> String {
    let name = route.join("-");
    let hashed = || format!("{name:.55}-{:.8}", crate::Blob::new(name.clone().into()).name);
    if name.len() <= 64 { name.clone() } else { hashed() }
}

/// Splits by task, so that no task is on both sides.
fn hold_out(episodes: Vec<&Episode>) -> (Vec<&Episode>, Vec<&Episode>) {
    let mut places = BTreeMap::new();
    episodes.into_iter().partition(|episode| {
        let next = places.len();
        *places.entry(Episode::essence(&episode.task)).or_insert(next) % HOLD_OUT != 1
    })
}

/// Each phrase once, and first those that echo the tools' names.
fn phrases(wordings: &[Wording], route: &[String]) -> Vec<String> {
    let (names, mut seen) = (Terms::of(&route.join(" ")).units, BTreeSet::new());
    let mut phrases: Vec<_> = wordings.iter().flat_map(Wording::phrases).collect();
    phrases.retain(|phrase| seen.insert(phrase.clone()));
    phrases.sort_by_cached_key(|phrase| {
        Reverse(Terms::of(phrase).units.iter().filter(|word| names.contains(word)).count())
    });
    phrases
}

/// Few phrases that between them match the mined tasks, and match few tasks that went another way.
fn triggers(phrases: &[String], mined: &[&Episode], others: &[&Episode]) -> Vec<String> {
    let tasks = |episodes: &[&Episode]| -> Vec<Task> {
        episodes.iter().take(SAMPLE).map(|episode| Task::new(&episode.task)).collect()
    };
    let hits = |trigger: &Trigger, tasks: &[Task]| {
        tasks.iter().filter(|task| task.holds(trigger).is_some()).count()
    };
    let (mut unmatched, others) = (tasks(mined), tasks(others));
    let phrases: Vec<_> = phrases.iter().map(|phrase| (phrase, Trigger::new(phrase))).collect();
    let best = std::iter::from_fn(|| {
        let gain = |trigger| hits(trigger, &unmatched).saturating_sub(hits(trigger, &others));
        let gains = phrases.iter().map(|(phrase, trigger)| (gain(trigger), phrase, trigger));
        let (_, phrase, trigger) = gains.filter(|it| it.0 > 0).min_by_key(|it| Reverse(it.0))?;
        unmatched.retain(|task| task.holds(trigger).is_none());
        Some((*phrase).clone())
    });
    best.take(MAX_TRIGGERS).collect()
}
