//! Plays a recorded run against today's settings, with no network and no effects.

use serde_json::{Value, json};

use crate::context::{Context, v1};
use crate::driver::Agent;
use crate::model::ToolSpec;
use crate::run::{Ending, Event, Record, Run};

/// What a replay found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replay {
    /// How many requests were the same.
    pub same: usize,
    /// The first thing that was not.
    pub difference: Option<Difference>,
}

/// Where today's run would part from the recorded one.
#[derive(Clone, Debug)]
pub struct Difference {
    /// The step, counted from one.
    pub step: usize,
    /// What was recorded.
    pub recorded: Value,
    /// What would happen today.
    pub today: Value,
}

impl Agent {
    /// Builds each request of a recorded run anew, from the recorded replies and results.
    ///
    /// `review` is shown each event with the state before it, and returns what was recorded and
    /// what would happen today if it finds that they differ.
    pub fn replay(
        &self,
        id: &str,
        records: &[Record],
        tools: &[ToolSpec],
        review: impl Fn(&Run, &Event) -> Option<(Value, Value)>,
    ) -> Replay {
        let mut run = Run::fold(id, []);
        let mut same = 0;
        let (mut is_v1, tools_v1) = (false, v1::tools(tools));
        for (place, record) in records.iter().enumerate() {
            let requested = matches!(record.event, Event::Requested { .. });
            let step = (run.steps.len() + usize::from(requested)).max(1);
            // One version may have resumed what another began.
            is_v1 = records[place..].iter().find_map(made_by_v1).unwrap_or(is_v1);
            let context = if is_v1 {
                self.context(&run, &tools_v1).map(Context::into_v1)
            } else {
                self.context(&run, tools)
            };
            let today = requested.then(|| self.next_request(&run, context.as_ref()));
            let mut parted = review(&run, &record.event)
                .or_else(|| self.side_request(context.as_ref()?, &record.event));
            run.apply(record);
            if let Some(today) = today.filter(|today| *today != run.request) {
                parted = Some((run.request.take(), today));
            }
            if let Some((recorded, today)) = parted {
                return Replay { same, difference: Some(Difference { step, recorded, today }) };
            }
            same += usize::from(requested);
        }
        Replay { same, difference: None }
    }

    fn next_request(&self, run: &Run, context: Option<&Context<'_>>) -> Value {
        let built = match (self.limits.within(&run.start.briefing).ending(run), context) {
            (Some(Ending::Limit { reason, .. } | Ending::Failed { error: reason, .. }), _) => {
                Err(reason)
            }
            (_, None) => Err("the fallback model that was used is no longer set".to_owned()),
            (_, Some(context)) => match context.build() {
                Ok(request) if context.rounds_due_for_summary(&request).is_some() => {
                    Err("a summary comes first".to_owned())
                }
                built => built.map_err(|too_big| too_big.to_string()),
            },
        };
        built.map_or_else(|reason| json!({ "no_request": reason }), |request| request.body)
    }

    /// The recorded and today's request for the summary in `event`, if they differ.
    fn side_request(&self, context: &Context<'_>, event: &Event) -> Option<(Value, Value)> {
        let (recorded, today) = match event {
            Event::Summarised(_, Some(side)) => {
                let older = context
                    .build()
                    .ok()
                    .and_then(|request| context.rounds_due_for_summary(&request));
                (side, older.and_then(|older| context.summary_request(&older)))
            }
            Event::Condensed(id, _, Some(side)) => (
                side,
                context
                    .run
                    .call(*id)
                    .filter(|_| self.summarise_results)
                    .and_then(|it| context.condense_request(it)),
            ),
            _ => return None,
        };
        let today =
            today.unwrap_or_else(|| json!({ "no_request": "no summary is asked for here" }));
        (today != recorded.body).then(|| (recorded.body.clone(), today))
    }
}

/// If `record` is of a request, whether version 0.1.0 made it.
fn made_by_v1(record: &Record) -> Option<bool> {
    let Event::Requested { fit, .. } = &record.event else { return None };
    Some(fit.layout.is_none())
}
