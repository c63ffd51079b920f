//! The part of a request that is the same at every step.

use super::relevance::rank;
use super::{Context, enclosed, tools};
use crate::model::ToolSpec;
use crate::prompts::say;

/// The most few-shot examples in a request.
const EXAMPLES: usize = 3;

/// A worked example that the operator wrote.
#[derive(Clone, Debug)]
pub struct Example {
    /// Its file's name.
    pub name: String,
    /// Its text.
    pub text: String,
}

#[derive(Clone)]
pub(super) struct Fixed {
    pub system: String,
    /// Follows the system prompt, in the same message.
    pub examples: String,
    pub tools: Vec<ToolSpec>,
    pub left_out: Vec<String>,
}

impl Fixed {
    pub(super) fn without_examples(mut self) -> Self {
        self.examples.clear();
        self.left_out.push("all examples: no room".to_owned());
        self
    }

    pub(super) fn has_pager(&self) -> bool {
        self.tools.iter().any(|tool| tool.name == tools::READ_RESULT)
    }

    pub(super) fn with_pager(mut self) -> Self {
        self.tools.push(tools::pager().spec().clone());
        self
    }
}

impl Context<'_> {
    pub(super) fn fixed(&self) -> Fixed {
        let mut left_out = Vec::new();
        let tools = self.offered_tools(&mut left_out);
        let examples = self.examples(&mut left_out);
        let fixed = Fixed { system: self.system(), examples, tools, left_out };
        let pages = |step: &crate::run::Step| step.fit.cut_results > 0;
        let condensed = self.run.calls.iter().any(|call| matches!(call.condensed, Some(Some(_))));
        let paged = condensed || self.run.steps.iter().any(pages);
        // On a very small budget even this one definition takes room that results need more.
        let roomy = || self.floor(&fixed.clone().with_pager()) * 4 <= self.budget * 3;
        if paged && roomy() { fixed.with_pager() } else { fixed }
    }

    fn system(&self) -> String {
        let briefing = &self.run.start.briefing;
        let own = briefing.system_prompt.as_ref().or(self.agent.system_prompt.as_ref());
        let mut parts = vec![own.map_or_else(|| say!("system"), |own| own.trim_end().to_owned())];
        parts.extend(briefing.guidance.iter().map(|paragraph| paragraph.trim().to_owned()));
        parts.push(say!("loop"));
        parts.extend(
            (self.agent.require_evidence && self.run.finds_its_own_facts())
                .then(|| say!("evidence/rules")),
        );
        parts.push(say!("context/date", date = self.run.started.strftime("%A, %Y-%m-%d")));
        parts.extend(self.run.overview.as_ref().map(|(files, folders)| {
            say!("context/index", files = files, folders = enclosed(&folders.join(", ")))
        }));
        parts.join("\n\n")
    }

    /// The examples that are most like the task, as far as their share goes.
    fn examples(&self, left_out: &mut Vec<String>) -> String {
        let (all, share) = (&self.agent.examples, self.share(self.agent.budget.shares.examples));
        if all.is_empty() {
            return String::new();
        }
        let ranked = rank(&self.run.start.goal.to_string(), all.iter().map(|it| it.text.clone()));
        let mut chosen = String::new();
        for example in ranked.iter().take(EXAMPLES).filter_map(|place| all.get(*place)) {
            let more = format!(
                "{chosen}\n\n{}",
                say!("context/example", text = enclosed(example.text.trim()))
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
