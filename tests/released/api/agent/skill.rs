//! The released items of `paddock_agent::skill`.

use std::error::Error;
use std::fmt::Debug;
use std::path::PathBuf;

use paddock_agent::model::ToolSpec;
use paddock_agent::run::{Run, Start};
use paddock_agent::skill::{
    ContextTemplate, Draft, Episode, Evaluation, InvalidSkill, Skill, brief, choose,
    mend_description, mine, split_front_matter,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::released::api::checks::{PanicSafe, ThreadSafe, fields, implements, variants};

fields!(ContextTemplate: {
    system_prompt: Option<PathBuf>,
    rag_weight: Option<f64>,
    tool_order: Vec<String>,
    max_history_turns: Option<usize>,
    ..
});
implements!(
    ContextTemplate: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

fields!(Draft<'static>: {
    skill: Skill,
    tasks: Vec<String>,
    mined: Vec<&'static Episode>,
    held_out: Vec<&'static Episode>,
    ..
});
implements!(Draft<'static>: Clone + Debug + ThreadSafe + PanicSafe);

fields!(Episode: { run: String, task: String, route: Vec<String>, .. });
implements!(Episode: Clone + Debug + ThreadSafe + PanicSafe);
const _: fn(&Run) -> Option<Episode> = Episode::of;
const _: fn(&Episode, &[String]) -> bool = Episode::follows;
const _: fn(&str) -> String = Episode::essence;

fields!(Evaluation: { pass_rate_threshold: f64, .. });
implements!(
    Evaluation: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Default + ThreadSafe
        + PanicSafe
);

variants!(InvalidSkill: { NoFrontMatter, Name, Description, Triggers, Share(&'static str), .. });
implements!(InvalidSkill: Clone + Debug + PartialEq + Error + ThreadSafe + PanicSafe);

fields!(Skill: {
    name: String,
    description: String,
    trigger: Vec<String>,
    instructions: String,
    allowed_tools: Option<Vec<String>>,
    manual: bool,
    context_template: ContextTemplate,
    evaluation: Evaluation,
    prompt: Option<String>,
    folder: Option<String>,
    ..
});
implements!(
    Skill: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);
const _: fn(&Skill) -> Result<(), InvalidSkill> = Skill::check;
const _: fn(&Skill, &[&str]) -> Option<Vec<String>> = Skill::narrows_to;

const _: fn(&mut Start, &[&Skill], &[&str]) = brief;
const _: fn(&str) -> String = mend_description;
const _: fn(&str) -> Result<(String, &str), InvalidSkill> = split_front_matter;

fn calls_choose<'a>(task: &str, skills: impl IntoIterator<Item = &'a Skill>) -> Vec<&'a Skill> {
    choose(task, skills)
}

fn calls_mine<'a>(episodes: &'a [Episode], tools: &[&ToolSpec], min_runs: usize) -> Vec<Draft<'a>> {
    mine(episodes, tools, min_runs)
}
