//! Fixed stages, as a person writes them down.

use serde::Deserialize;

use super::{Check, Flaw, Job, Route};
use crate::gate::Offer;

const MAX_STAGES: usize = 32;
const DEFAULT_STEPS: usize = 6;

/// The content of a workflow's file.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Workflow {
    /// What it is for, which every stage is told.
    description: Option<String>,
    stages: Option<Vec<Stage>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stage {
    name: String,
    instruction: String,
    /// Has no default, since either "all" or "none" would surprise someone.
    tools: Vec<String>,
    max_steps: Option<usize>,
    check: Option<Check>,
}

impl Workflow {
    /// The route called `name` that it describes, if that can be followed with `tools`.
    pub fn route(self, name: &str, tools: &[Offer<'_>]) -> Result<Route, Vec<Flaw>> {
        let written = self.stages.unwrap_or_default();
        if !(1..=MAX_STAGES).contains(&written.len()) {
            let message = format!("a workflow needs a list of 1 to {MAX_STAGES} `stages`");
            return Err(vec![Flaw::new("stages", message)]);
        }
        let (mut stages, mut flaws) = (Vec::<Job>::new(), Vec::new());
        for (index, stage) in written.into_iter().enumerate() {
            let job = Job {
                id: stage.name,
                instruction: stage.instruction,
                after: stages.last().map(|before| before.id.clone()).into_iter().collect(),
                tools: Some(stage.tools),
                max_steps: stage.max_steps.or(Some(DEFAULT_STEPS)),
                check: stage.check.unwrap_or_default(),
                ..Job::default()
            };
            let own = job.flaws("name", &stages, tools).into_iter().chain(too_few_steps(&job));
            flaws.extend(own.map(|flaw| flaw.under(&format!("stages/{index}"))));
            stages.push(job);
        }
        let (name, description) = (name.to_owned(), self.description);
        if flaws.is_empty() {
            Ok(Route::Workflow { name, description, stages })
        } else {
            Err(flaws)
        }
    }
}

fn too_few_steps(stage: &Job) -> Option<Flaw> {
    let (least, what_for) = if stage.check.called.is_empty() {
        (1, "the answer")
    } else {
        (2, "the calls that the check wants and then the answer")
    };
    let message = format!("`max_steps` must be at least {least}, for {what_for}");
    (stage.max_steps? < least).then(|| Flaw::new("max_steps", message))
}
