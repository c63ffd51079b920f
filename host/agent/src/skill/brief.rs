//! What skills do to a run.

use super::Skill;
use crate::context::tools::LOAD_SKILL;
use crate::prompts::say;
use crate::run::{OfferedSkill, Start};

/// The most characters of a description that the model is shown before the skill is loaded.
const MAX_LISTED_DESCRIPTION: usize = 1024;

/// Gives a run that has yet to begin its `skills`, best first. Where several set a value, the
/// first one counts. `offered` names the workspace's tools.
///
/// It leaves the user's words and the marks alone, and adds no tool.
pub fn brief(start: &mut Start, skills: &[&Skill], offered: &[&str]) {
    let briefing = &mut start.briefing;
    let lists: Vec<_> = skills.iter().filter_map(|skill| skill.narrows_to(offered)).collect();
    if !lists.is_empty() {
        let mut tools = lists.concat();
        tools.retain(|tool| briefing.allows(tool));
        briefing.tools = Some(tools);
    }
    for skill in skills {
        let mut order = skill.context_template.tool_order.clone();
        order.retain(|tool| offered.contains(&tool.as_str()) && briefing.allows(tool));
        briefing.skills.push(skill.name.clone());
        briefing.guidance.push(guidance(skill, &order));
        briefing.tool_order.extend(order);
        briefing.system_prompt = briefing.system_prompt.take().or_else(|| skill.prompt.clone());
        briefing.rag_weight = briefing.rag_weight.or(skill.context_template.rag_weight);
    }
    if let Some(turns) = skills.iter().find_map(|it| it.context_template.max_history_turns) {
        start.withheld_turns = start.history.len().saturating_sub(turns);
        start.history.drain(..start.withheld_turns);
    }
}

/// Lets the model of a run that has been [briefed](brief) ask for any of `skills` that it lacks,
/// and for the files of those that it has. `offered` names the workspace's tools.
pub fn offer<'a>(start: &mut Start, skills: impl IntoIterator<Item = &'a Skill>, offered: &[&str]) {
    let briefing = &mut start.briefing;
    for skill in skills {
        let is_loaded = briefing.skills.contains(&skill.name);
        let is_of_use = if is_loaded { skill.folder.is_some() } else { !skill.manual };
        if !is_of_use {
            continue;
        }
        let description = skill.description.split_whitespace().collect::<Vec<_>>().join(" ");
        briefing.offered_skills.push(OfferedSkill {
            name: skill.name.clone(),
            description: description.chars().take(MAX_LISTED_DESCRIPTION).collect(),
            tools: skill.narrows_to(offered).filter(|_| !is_loaded),
        });
    }
}

/// What the model is told when it loads `skill`, which comes with `files`. The system prompt is
/// sent by then, so the skill's own prompt becomes a part of its instructions.
pub fn loaded(skill: &Skill, files: &[String]) -> String {
    let parts = [
        skill.prompt.as_ref().map(|prompt| prompt.trim().to_owned()),
        Some(guidance(skill, &skill.context_template.tool_order)),
        (!files.is_empty()).then(|| say!("skills/files", files = files.join(", "))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n")
}

fn guidance(skill: &Skill, order: &[String]) -> String {
    let Skill { name, description, instructions, folder, .. } = skill;
    let lines = [
        Some(say!("skills/heading", name = name, description = description.trim())),
        (!order.is_empty()).then(|| say!("skills/tool-order", tools = order.join(", "))),
        folder.as_ref().map(|folder| say!("skills/folder", folder = folder, tool = LOAD_SKILL)),
        Some(instructions.trim().to_owned()).filter(|text| !text.is_empty()),
    ];
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}
