//! Gets one reply out of the model, through retries, smaller requests and fallbacks.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Drive, log};
use crate::context::{Context, Request};
use crate::model::{Arguments, ModelError, Next, Reply, Usage};
use crate::run::{BodyDelta, Ending, Event, Recovery, Run};
use crate::store::{Durability, StoreError};

/// The deepest JSON that a reply may bring into the record, which must stay readable.
const MAX_DEPTH: usize = 64;

impl Drive<'_> {
    /// Adds one step to the run, or returns how the run fails.
    pub(super) async fn think(&self) -> Result<Option<Ending>, StoreError> {
        let failed = |error: String| Ok(Some(Ending::Failed { error, fallback: None }));
        let mut failures = 0;
        loop {
            let Some(context) = self.recorder.read(|run| self.agent.context(run, &self.tools))
            else {
                return failed("there is no model to ask; set one under `model`".into());
            };
            let request = match self.recorder.read(|run| context.build(run)) {
                Ok(request) => request,
                Err(too_big) => return failed(too_big.to_string()),
            };
            let Err(error) = self.attempt(&context, &request).await? else { return Ok(None) };
            failures += 1;
            let recover = |run: &Run| self.recovery(run, &context, &error, failures);
            let Some(recovery) = self.recorder.read(recover) else {
                return failed(error.to_string());
            };
            self.recorder.record(Event::Faltered { error: error.to_string(), recovery });
            match recovery {
                Recovery::Retry { after_ms } => {
                    tokio::time::sleep(Duration::from_millis(after_ms)).await
                }
                Recovery::Shrink { .. } | Recovery::Fallback => failures = 0,
            }
        }
    }

    async fn attempt(
        &self,
        context: &Context<'_>,
        Request { body, fit }: &Request,
    ) -> Result<Result<(), ModelError>, StoreError> {
        let model = context.model;
        let (delta, ordinal) = self.recorder.read(|run| {
            log::context(run, fit);
            (BodyDelta::between(&run.request, body), run.start.earlier_replies + run.steps.len())
        });
        self.recorder.record(Event::Requested {
            model: model.name().to_owned(),
            body: delta,
            fit: *fit,
        });
        self.recorder.save(Durability::Process).await?;

        let sent = Instant::now();
        let answer = model.send(body, ordinal, &self.tools, self.listener).await;
        log::model(self.recorder.id(), model.name(), sent.elapsed(), answer.as_ref());
        let reply = match answer {
            Ok(reply) => within_depth(reply),
            Err(error) => return Ok(Err(error)),
        };

        let our_count = || fit.tokens.unwrap_or_else(|| context.tokenizer.count_body(body));
        let reported = reply.usage.unwrap_or_default();
        if self.recorder.read(|run| run.warnings.is_empty())
            && let Some(warning) = lost_prompt(context, reported.input, body, our_count)
        {
            self.recorder.record(Event::Warned(warning));
        }
        let or_ours = |reported: u64, ours: &dyn Fn() -> usize| {
            if reported > 0 { reported } else { ours() as u64 }
        };
        let usage = Usage {
            input: or_ours(reported.input, &our_count),
            output: or_ours(reported.output, &|| reply_tokens(context, &reply)),
        };
        self.recorder.record(Event::Replied { reply, usage, cost: model.cost(usage) });
        self.recorder.save(Durability::Process).await?;
        Ok(Ok(()))
    }

    fn recovery(
        &self,
        run: &Run,
        context: &Context<'_>,
        error: &ModelError,
        failures: u32,
    ) -> Option<Recovery> {
        let with_this_model = match error.next() {
            Next::Retry => context.model.retry_delay(error, failures).map(|delay| {
                Recovery::Retry { after_ms: delay.as_millis().try_into().unwrap_or(u64::MAX) }
            }),
            Next::Shrink => {
                let (sent, fixed) =
                    (context.tokenizer.count_body(&run.request), context.fixed_tokens(run));
                (sent > fixed).then(|| Recovery::Shrink { ceiling: fixed + (sent - fixed) / 2 })
            }
            Next::GiveUp => None,
        };
        with_this_model.or((run.model + 1 < self.agent.models.len()).then_some(Recovery::Fallback))
    }
}

/// Some servers cut a prompt, or drop its tools, and still answer 200. Only their count shows it.
fn lost_prompt(
    context: &Context<'_>,
    reported: u64,
    body: &Value,
    our_count: impl Fn() -> usize,
) -> Option<String> {
    // A token is seldom under three bytes, so a plausible report is passed without counting.
    if reported == 0 || reported.saturating_mul(6) >= body.to_string().len() as u64 {
        return None;
    }
    let ours = our_count() as u64;
    let cure = if context.model.native_tools() && !context.tools.is_empty() {
        "If its chat template drops tools, set `model.tool_protocol: text`; if it cut the prompt, raise"
    } else {
        "It may have cut the prompt: raise"
    };
    (reported.saturating_mul(2) < ours).then(|| {
        format!(
            "the server counted {reported} prompt tokens where about {ours} were sent. {cure} the \
             server's context size or lower `context.max_context_tokens`"
        )
    })
}

fn reply_tokens(context: &Context<'_>, reply: &Reply) -> usize {
    let count = |text: &str| context.tokenizer.count(text);
    let calls = reply.calls.iter().map(|call| match &call.arguments {
        Arguments::Json(args) => count(&call.name) + count(&args.to_string()),
        Arguments::Cut(text) | Arguments::Malformed { text, .. } => count(&call.name) + count(text),
    });
    count(&reply.text) + count(&reply.thought) + calls.sum::<usize>()
}

fn within_depth(mut reply: Reply) -> Reply {
    for call in &mut reply.calls {
        if let Arguments::Json(args) = &call.arguments
            && too_deep(args)
        {
            let problem = format!("nested more than {MAX_DEPTH} levels deep");
            call.arguments = Arguments::Malformed { text: args.to_string(), problem };
        }
    }
    reply.echo.take_if(|echo| too_deep(&echo.data));
    reply
}

/// Whether `value` is nested too deeply to be stored in an event.
pub fn too_deep(value: &Value) -> bool {
    fn passes(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => levels == 0 || items.iter().any(|it| passes(it, levels - 1)),
            Value::Object(fields) => {
                levels == 0 || fields.values().any(|it| passes(it, levels - 1))
            }
            _ => false,
        }
    }
    passes(value, MAX_DEPTH)
}
