//! The part of a request that is the same at every step.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::fitted::Fitted;
use super::relevance::rank;
use super::{Context, escape_tags, tools};
use crate::model::{ToolSpec, Turn};
use crate::prompts::say;
use crate::run::{Layout, Reach, Surroundings};

/// The most few-shot examples in a request.
const EXAMPLES: usize = 3;
/// The most grants of one sort that the system prompt names.
const GRANTS: usize = 12;

/// A worked example that the operator wrote.
#[derive(Clone, Debug)]
pub struct Example {
    /// The name of the example's file.
    pub name: String,
    /// The example's text.
    pub text: String,
}

pub(super) struct Fixed<'a> {
    pub system: String,
    /// Follows the system prompt, in the same message.
    pub examples: String,
    pub tools: Cow<'a, [ToolSpec]>,
    pub left_out: Vec<String>,
}

impl<'a> Context<'a> {
    pub(super) fn fixed(&self, layout: &Layout) -> Fixed<'a> {
        self.fixed_with(layout, self.fitted())
    }

    /// The body of a request with nothing in it that could be cut.
    pub(super) fn bare_request(&self) -> Value {
        let fixed = self.fixed_with(&Layout::default(), &Fitted::default());
        self.encode(&fixed, vec![Turn::User(self.run.start.goal.to_string().into())])
    }

    fn fixed_with(&self, layout: &Layout, fitted: &Fitted) -> Fixed<'a> {
        let mut left_out = fitted.cuts.clone();
        let mut tools = self.offered_tools(&mut left_out);
        let loader = fitted.skills.as_ref().map(|_| tools::skill_loader());
        let pager = (layout.pager || fitted.pages_input).then(tools::pager);
        loader.into_iter().chain(pager).for_each(|it| tools.to_mut().push(it.spec().clone()));
        let mut examples = self.examples(&mut left_out);
        if !layout.examples && !examples.is_empty() {
            examples.clear();
            left_out.push("all examples: no room".to_owned());
        }
        Fixed { system: self.system(fitted), examples, tools, left_out }
    }

    fn system(&self, fitted: &Fitted) -> String {
        let (role, rules) = if self.v1 {
            (say!("v1/system"), say!("v1/loop"))
        } else {
            (say!("system"), say!("loop"))
        };
        let briefing = &self.run.start.briefing;
        let own = briefing.system_prompt.as_ref().or(self.settings.system_prompt);
        let mut parts = vec![own.map_or(role, |own| own.trim_end().to_owned())];
        parts.extend(fitted.guidance.clone());
        parts.extend(briefing.guidance.iter().map(|paragraph| paragraph.trim().to_owned()));
        parts.extend(fitted.skills.clone().filter(|list| !list.is_empty()));
        parts.push(rules);
        parts.extend(
            (self.settings.require_evidence && self.run.finds_its_own_facts())
                .then(|| say!("evidence/rules")),
        );
        parts.extend(
            self.run.start.output_schema.as_ref().map(|it| say!("output/rules", schema = it)),
        );
        parts.extend(self.run.start.surroundings.as_ref().map(|it| self.surroundings(it)));
        parts.push(say!("context/date", date = self.run.started.strftime("%A, %Y-%m-%d")));
        parts.extend(self.run.overview.as_ref().map(|(files, folders)| {
            say!("context/index", files = files, folders = escape_tags(&folders.join(", ")))
        }));
        parts.join("\n\n")
    }

    /// The workspace, and what the tools that this run may call are granted.
    fn surroundings(&self, surroundings: &Surroundings) -> String {
        let Surroundings { workspace, plugins, folder, .. } = surroundings;
        let quoted = |text: &str| escape_tags(&json!(text).to_string());
        let mut workspace = say!("context/workspace", name = quoted(workspace));
        if let Some(folder) = folder {
            let example = quoted(&format!("{folder}/NAME"));
            let folder =
                say!("context/folder", folder = quoted(folder.as_str()), example = example);
            workspace = format!("{workspace} {folder}");
        }
        let briefing = &self.run.start.briefing;
        let usable = || plugins.iter().filter(|it| it.tools.iter().any(|it| briefing.allows(it)));
        let list = |sort: fn(&Reach) -> &[String]| {
            let all: BTreeSet<_> = usable().flat_map(sort).collect();
            let mut named: Vec<_> = all.iter().take(GRANTS).map(|it| escape_tags(it)).collect();
            named.extend(all.is_empty().then(|| say!("context/no-grant")));
            let more = all.len().saturating_sub(GRANTS);
            named.extend((more > 0).then(|| say!("context/more-grants", count = more)));
            named.join(", ")
        };
        let (read, write, hosts) =
            (list(|it| &it.read), list(|it| &it.write), list(|it| &it.hosts));
        format!("{workspace} {}", say!("context/grants", read = read, write = write, hosts = hosts))
    }

    /// The examples that are most like the task, as far as their share goes.
    fn examples(&self, left_out: &mut Vec<String>) -> String {
        let (all, share) =
            (self.settings.examples, self.share(self.settings.budget.shares.examples));
        if all.is_empty() {
            return String::new();
        }
        let ranked = rank(&self.run.start.goal.to_string(), all.iter().map(|it| it.text.clone()));
        let mut chosen = String::new();
        for example in ranked.iter().take(EXAMPLES).filter_map(|place| all.get(*place)) {
            let more = format!(
                "{chosen}\n\n{}",
                say!("context/example", text = escape_tags(example.text.trim()))
            );
            if self.fits(&more, share) {
                chosen = more;
            } else {
                left_out.push(format!(
                    "the example {}: past the examples' share of {share} tokens",
                    example.name
                ));
            }
        }
        let others = all.len() - ranked.len().min(EXAMPLES);
        left_out.extend((others > 0).then(|| format!("{others} of the examples: less relevant")));
        chosen
    }
}
