//! Which tools a request offers, and those that the host answers itself.
//!
//! The host's tools reach nothing but the run's own record, the list of tools and the skills.

use std::borrow::Cow;
use std::ops::Range;
use std::ptr;
use std::sync::LazyLock;

use paddock_policy::nearest;
use serde_json::{Value, json};

use super::relevance::rank;
use super::{Context, observation, to_json};
use crate::gate::Gate;
use crate::model::ToolSpec;
use crate::prompts::say;
use crate::run::{OfferedSkill, Outcome, Run};
use crate::tool::Signature;

pub(crate) const FIND_TOOLS: &str = "host_find_tools";
pub(crate) const READ_RESULT: &str = "host_read_result";
pub(crate) const LOAD_SKILL: &str = "host_load_skill";
/// The number under which a run's input is paged and cited. Calls are counted from one.
pub(crate) const INPUT_RESULT: usize = 0;

/// So few tools are always offered, whatever their share.
const FEW: usize = 8;
/// How many tools one search brings in.
const FOUND: usize = 5;
/// The part of the budget that one page of a result takes.
const PAGE_SHARE: f64 = 0.2;

/// The host's own tool of that name.
pub(crate) fn host_tool(name: &str) -> Option<&'static Signature> {
    match name {
        FIND_TOOLS => Some(finder()),
        READ_RESULT => Some(pager()),
        LOAD_SKILL => Some(skill_loader()),
        _ => None,
    }
}

/// Whether `run` may call `tool`. The skills that the model has loaded narrow its briefing further.
pub(crate) fn is_allowed(run: &Run, tool: &str) -> bool {
    let briefing = &run.start.briefing;
    let is_loaded = |skill: &&OfferedSkill| {
        let loads = run.asked_calls().filter(|it| it.name == LOAD_SKILL && it.output().is_some());
        loads.filter_map(|call| call.args()).any(|args| args["name"] == *skill.name)
    };
    let narrowing = briefing.offered_skills.iter().filter(|it| it.tools.is_some());
    let lists: Vec<_> = narrowing.filter(is_loaded).flat_map(|skill| &skill.tools).collect();
    briefing.allows(tool)
        && (lists.is_empty() || lists.into_iter().flatten().any(|name| name == tool))
}

/// The skills that `run` can ask for. A run that may call no tool has none.
pub(super) fn offered_skills(run: &Run) -> &[OfferedSkill] {
    let briefing = &run.start.briefing;
    if briefing.tools.as_ref().is_some_and(Vec::is_empty) { &[] } else { &briefing.offered_skills }
}

fn finder() -> &'static Signature {
    static TOOL: LazyLock<Signature> = LazyLock::new(|| {
        signature(
            FIND_TOOLS,
            &say!("tools/find-tools"),
            json!({ "query": { "type": "string" } }),
            "query",
        )
    });
    &TOOL
}

pub(super) fn pager() -> &'static Signature {
    static TOOL: LazyLock<Signature> = LazyLock::new(|| {
        let number = json!({ "type": "integer", "minimum": 0 });
        let properties =
            json!({ "result": number, "offset": number, "find": { "type": "string" } });
        signature(READ_RESULT, &say!("tools/read-result"), properties, "result")
    });
    &TOOL
}

/// The marker that says how the pager gets the `missing` characters of result number `result`.
pub(super) fn pager_marker(result: usize, missing: Range<usize>) -> String {
    say!(
        "context/cut-result",
        characters = missing.len(),
        from = missing.start,
        to = missing.end,
        tool = READ_RESULT,
        result = result
    )
}

pub(super) fn skill_loader() -> &'static Signature {
    static TOOL: LazyLock<Signature> = LazyLock::new(|| {
        let properties = json!({ "name": { "type": "string" }, "file": { "type": "string" } });
        signature(LOAD_SKILL, &say!("tools/load-skill"), properties, "name")
    });
    &TOOL
}

fn signature(name: &str, description: &str, properties: Value, required: &str) -> Signature {
    let schema = json!({ "type": "object", "properties": properties, "required": [required] });
    Signature::new(name, description, schema).expect("the host's own schemas are valid")
}

impl<'a> Context<'a> {
    /// The tools that the run may call, with those that its briefing names first.
    pub(super) fn usable_tools(&self) -> Vec<&ToolSpec> {
        let briefing = &self.run.start.briefing;
        let usable =
            |tool: &&ToolSpec| is_allowed(self.run, &tool.name) && host_tool(&tool.name).is_none();
        let mut tools: Vec<&ToolSpec> = self.tools.iter().filter(usable).collect();
        tools.sort_by_key(|tool| {
            briefing.tool_order.iter().position(|it| *it == tool.name).unwrap_or(usize::MAX)
        });
        tools
    }

    /// All usable tools or, past their share, the relevant ones and a way to find the rest. The
    /// choice changes only when the model searches. No definition is ever cut.
    pub(super) fn offered_tools(&self, left_out: &mut Vec<String>) -> Cow<'a, [ToolSpec]> {
        let (all, share) = (self.usable_tools(), self.share(self.settings.budget.shares.tools));
        if all.len() <= FEW || self.fits(&to_json(&all), share) {
            let is_same =
                all.iter().copied().map(ptr::from_ref).eq(self.tools.iter().map(ptr::from_ref));
            return if is_same { self.tools.into() } else { all.into_iter().cloned().collect() };
        }
        let searches = self.run.asked_calls().rev().filter(|call| call.name == FIND_TOOLS);
        let found = searches
            .filter_map(|call| call.args()?["query"].as_str())
            .flat_map(|query| search(query, &all));
        let named = (0..all.len())
            .filter(|place| self.run.start.briefing.tool_order.contains(&all[*place].name));
        let relevant = rank(&self.run.start.goal.to_string(), all.iter().map(|tool| words(tool)));

        let tokens = |tool: &ToolSpec| self.tokenizer().count(&to_json(tool));
        let mut left = share.saturating_sub(tokens(finder().spec()));
        let mut chosen = std::collections::BTreeSet::new();
        for place in found.chain(named).chain(relevant).chain(0..FEW) {
            if !chosen.contains(&place)
                && let Some(rest) = left.checked_sub(tokens(all[place]))
            {
                left = rest;
                chosen.insert(place);
            }
        }
        left_out.push(format!(
            "{} of {} tools: past the tools' share of {share} tokens",
            all.len() - chosen.len(),
            all.len()
        ));
        chosen.into_iter().map(|place| all[place]).chain([finder().spec()]).cloned().collect()
    }

    /// Answers a call of one of the host's tools, whose arguments match its schema.
    pub(crate) fn answer_host_call(&self, name: &str, args: &Value, gate: &dyn Gate) -> Outcome {
        if name == LOAD_SKILL {
            return self.load_skill(args, gate).map_or_else(Outcome::Failed, Outcome::Ok);
        }
        if name == READ_RESULT {
            return self.page(args).map_or_else(Outcome::Failed, Outcome::Ok);
        }
        let all = self.usable_tools();
        let found = search(args["query"].as_str().unwrap_or_default(), &all);
        let lines: Vec<_> = found
            .map(|place| format!("- {}: {:.200}", all[place].name, all[place].description))
            .collect();
        Outcome::Ok(if lines.is_empty() {
            say!("tools/none-found")
        } else {
            say!("tools/found", tools = lines.join("\n"))
        })
    }

    fn load_skill(&self, args: &Value, gate: &dyn Gate) -> Result<String, String> {
        let name = args["name"].as_str().unwrap_or_default();
        let offered = || offered_skills(self.run).iter().map(|skill| skill.name.as_str());
        if !offered().any(|offered| offered == name) {
            let near = Some(nearest(name, offered())).filter(|names| !names.is_empty());
            let hint = near.map(|names| say!("observations/nearest", names = names.join(", ")));
            return Err(say!("tools/no-skill", name = name, hint = hint.unwrap_or_default()));
        }
        gate.read_skill(self.run, name, args["file"].as_str().filter(|file| !file.is_empty()))
    }

    /// The whole text of the result with this number, if the model may see it.
    fn result(&self, number: usize) -> Option<Cow<'_, str>> {
        if number == INPUT_RESULT {
            return self.run.start.input.as_deref().map(Cow::Borrowed);
        }
        let call = self.run.numbered(number).filter(|call| call.purpose.is_none());
        let current = call.filter(|call| call.outdated.is_empty() || call.refresh.is_some());
        let newest = current.map(|call| self.run.newest(call));
        let ended = newest.filter(|call| call.outcome.is_some() && call.withheld.is_none());
        ended.map(|call| observation(self.run, call))
    }

    fn page(&self, args: &Value) -> Result<String, String> {
        let number =
            |name: &str| args[name].as_u64().map_or(0, |it| it.try_into().unwrap_or(usize::MAX));
        if (1..=self.run.start.conversation.results).contains(&number("result")) {
            return Err(say!("tools/earlier-result", result = number("result")));
        }
        let result = self.result(number("result"));
        let whole = &*result.ok_or_else(|| say!("tools/no-result", result = number("result")))?;

        let mut start =
            whole.char_indices().nth(number("offset")).map_or(whole.len(), |(byte, _)| byte);
        if let Some(sought) = args["find"].as_str() {
            start += whole[start..].find(sought).ok_or_else(|| say!("tools/not-in-result"))?;
        }
        let (room, rest) = (self.share(PAGE_SHARE).max(16), &whole[start..]);
        let mut page = &rest[..rest.floor_char_boundary(room * 5)];
        while !self.fits(page, room) {
            page = &page[..page.floor_char_boundary(page.len() * 4 / 5)];
        }
        let [from, length, total] = [&whole[..start], page, whole].map(|text| text.chars().count());
        Ok(say!("tools/page", text = page, from = from, to = from + length, total = total))
    }
}

fn search(query: &str, tools: &[&ToolSpec]) -> impl Iterator<Item = usize> + use<> {
    let exact = tools.iter().position(|tool| tool.name == query.trim());
    let alike = rank(query, tools.iter().map(|tool| words(tool)));
    exact
        .into_iter()
        .chain(alike.into_iter().filter(move |place| Some(*place) != exact))
        .take(FOUND)
}

fn words(tool: &ToolSpec) -> String {
    format!("{} {}", tool.name, tool.description)
}
