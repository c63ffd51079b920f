//! Which tools a request offers, and the two that the host answers itself.
//!
//! The host's tools reach nothing but the run's own record and the list of tools.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::relevance::rank;
use super::{Context, observation};
use crate::model::ToolSpec;
use crate::prompts::say;
use crate::run::{CallId, Outcome};
use crate::tool::Signature;

pub(crate) const FIND_TOOLS: &str = "host_find_tools";
pub(crate) const READ_RESULT: &str = "host_read_result";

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
        _ => None,
    }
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

fn signature(name: &str, description: &str, properties: Value, required: &str) -> Signature {
    let schema = json!({ "type": "object", "properties": properties, "required": [required] });
    Signature::new(name, description, schema).expect("the host's own schemas are valid")
}

impl Context<'_> {
    /// The tools that the run may call, with those that its briefing names first.
    pub(super) fn usable_tools(&self) -> Vec<&ToolSpec> {
        let briefing = &self.run.start.briefing;
        let usable =
            |tool: &&ToolSpec| briefing.allows(&tool.name) && host_tool(&tool.name).is_none();
        let mut tools: Vec<&ToolSpec> = self.tools.iter().filter(usable).collect();
        tools.sort_by_key(|tool| {
            briefing.tool_order.iter().position(|it| *it == tool.name).unwrap_or(usize::MAX)
        });
        tools
    }

    /// All usable tools or, past their share, the relevant ones and a way to find the rest. The
    /// choice changes only when the model searches. No definition is ever cut.
    pub(super) fn offered_tools(&self, left_out: &mut Vec<String>) -> Vec<ToolSpec> {
        let (all, share) = (self.usable_tools(), self.share(self.settings.budget.shares.tools));
        if all.len() <= FEW || self.fits(&json!(all).to_string(), share) {
            return all.into_iter().cloned().collect();
        }
        let searches = self.run.asked_calls().rev().filter(|call| call.name == FIND_TOOLS);
        let found = searches
            .filter_map(|call| call.args()?["query"].as_str())
            .flat_map(|query| search(query, &all));
        let named = (0..all.len())
            .filter(|place| self.run.start.briefing.tool_order.contains(&all[*place].name));
        let relevant = rank(&self.run.start.goal.to_string(), all.iter().map(|tool| words(tool)));

        let tokens = |tool: &ToolSpec| self.tokenizer().count(&json!(tool).to_string());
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
    pub(crate) fn answer_host_call(&self, name: &str, args: &Value) -> Outcome {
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

    fn page(&self, args: &Value) -> Result<String, String> {
        let number =
            |name: &str| args[name].as_u64().map_or(0, |it| it.try_into().unwrap_or(usize::MAX));
        let call = self.run.call(CallId(number("result"))).filter(|call| call.purpose.is_none());
        let current = call.filter(|call| call.outdated.is_empty() || call.refresh.is_some());
        let newest = current.map(|call| self.run.newest(call));
        let ended = newest.filter(|call| call.outcome.is_some() && call.withheld.is_none());
        let call = ended.ok_or_else(|| say!("tools/no-result", result = number("result")))?;
        let whole = &*observation(self.run, call);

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
