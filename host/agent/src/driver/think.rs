//! Gets one reply out of the model, through retries, smaller requests and fallbacks.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::act::RunStop;
use super::{RunLoop, log};
use crate::context::{Context, Request, to_json};
use crate::model::{Arguments, Model, ModelError, Next, Reply, Tokenizer, ToolSpec, Usage};
use crate::run::{BodyDelta, Ending, Event, Recovery, Run};
use crate::store::{Durability, StoreError};
use crate::tool::OutputSchema;

/// How the warning of a cut prompt begins. A run gets it once.
const LOST_PROMPT: &str = "the server counted";

/// The deepest JSON that a reply may bring into the record, which must stay readable.
const MAX_DEPTH: usize = 64;

impl<'a> RunLoop<'a> {
    /// Adds one step to the run.
    pub(super) async fn think(&self) -> Result<(), RunStop> {
        let recorder = self.calls.recorder;
        self.calls.gate.retrieve(recorder, &recorder.read(query)).await;
        self.agent.discover(recorder).await;
        self.warn_of_cuts();
        Box::pin(self.summarize_long_results()).await;
        let mut failures = 0;
        loop {
            let (model, request) = self.next_request()?;
            if Box::pin(self.summarize(&request)).await {
                continue;
            }
            let Err(error) = self.attempt(model, request).await? else { return Ok(()) };
            failures += 1;
            let has_fallback = recorder.read(|run| run.model + 1 < self.agent.models.len());
            let recovery = self.with_context(|context| recovery(&context, &error, failures));
            let recovery = recovery
                .flatten()
                .or(has_fallback.then_some(Recovery::Fallback))
                .ok_or_else(|| failed(&error))?;
            recorder.record(Event::Faltered { error: error.to_string(), recovery });
            match recovery {
                Recovery::Retry { after_ms } => {
                    tokio::time::sleep(Duration::from_millis(after_ms)).await
                }
                Recovery::Shrink { .. } | Recovery::DropThinking => failures = 0,
                Recovery::Fallback => {
                    failures = 0;
                    self.agent.discover(recorder).await;
                }
            }
        }
    }

    fn warn_of_cuts(&self) {
        let recorder = self.calls.recorder;
        if recorder.read(|run| run.steps.is_empty()) {
            let cuts = self.with_context(|context| context.cut_warnings()).unwrap_or_default();
            let is_news = |cut: &String| recorder.read(|run| !run.warnings.contains(cut));
            cuts.into_iter().filter(is_news).for_each(|cut| recorder.record(Event::Warned(cut)));
        }
    }

    fn next_request(&self) -> Result<(&'a Model, Request), RunStop> {
        let model = self.calls.recorder.read(|run| self.agent.models.get(run.model));
        let built = model.zip(self.with_context(|context| context.build()));
        let (model, request) =
            built.ok_or_else(|| failed(&"there is no model to ask; set one under `model`"))?;
        Ok((model, request.map_err(|too_big| failed(&too_big))?))
    }

    async fn attempt(
        &self,
        model: &Model,
        request: Request,
    ) -> Result<Result<(), ModelError>, StoreError> {
        let (recorder, Request { body, bytes, json, fit, tools, .. }) =
            (self.calls.recorder, request);
        let (tools, counted) = (tools.as_deref().unwrap_or(self.tools), fit.tokens);
        let (delta, ordinal) = recorder.read(|run| {
            log::context(run, &fit);
            (BodyDelta::between(&run.request, &body), run.start.earlier_replies + run.steps.len())
        });
        let nears_budget = counted.is_none() && bytes > fit.budget / 2;
        recorder.record(Event::Requested { model: model.name().to_owned(), body: delta, fit });
        let json = json.unwrap_or_else(|| to_json(&body));
        // The run has its own copy. This one is done with while the model works.
        let meanwhile = async move {
            tokio::task::yield_now().await;
            if nears_budget {
                self.agent.tokenizer.count_ahead(body);
            }
        };
        let body = || recorder.read(|run| run.request.clone());
        recorder.save(Durability::Process).await?;

        let sent = Instant::now();
        let listener = if self.checks_answers() { &|_: &str| {} } else { self.listener };
        let sending = model.send_json(json, &body, ordinal, tools, listener);
        let (answer, ()) = tokio::join!(biased; sending, meanwhile);
        log::model(recorder.id(), model.name(), sent.elapsed(), answer.as_ref());
        let mut reply = match answer {
            Ok(reply) => within_depth(reply),
            Err(error) => return Ok(Err(error)),
        };

        let our_count = || {
            counted.unwrap_or_else(|| {
                recorder.read(|run| self.agent.tokenizer.count_body(&run.request))
            })
        };
        let is_news = |run: &Run| !run.warnings.iter().any(|it| it.starts_with(LOST_PROMPT));
        if recorder.read(is_news)
            && let Some(warning) = lost_prompt(model, bytes, tools, &reply, our_count)
        {
            recorder.record(Event::Warned(warning));
        }
        let usage = usage(&self.agent.tokenizer, &reply, our_count);
        let cost = model.cost_with_cache(usage, reply.cache);
        if let Some(schema) = self.output_schema().filter(|_| reply.calls.is_empty())
            && let Some(json) = OutputSchema::new(&schema)
                .ok()
                .and_then(|it| it.normalize(&reply.text, model.reads_calls_from_text()))
        {
            reply.text = json;
        }
        recorder.record(Event::Replied { reply, usage, cost });
        self.save_reply().await?;
        Ok(Ok(()))
    }
}

fn failed(error: &dyn std::fmt::Display) -> RunStop {
    RunStop::Ended(Ending::Failed { error: error.to_string(), fallback: None })
}

/// The task and, after an answer that was sent back, that answer: its words may find its sources.
fn query(run: &Run) -> String {
    let unfounded = run.steps.iter().rfind(|step| step.sent_back.is_some());
    let task = run.start.goal.to_string();
    unfounded.map_or(task.clone(), |step| format!("{task}\n{}", step.reply.text))
}

/// What to try next with the same model, if anything.
fn recovery(context: &Context<'_>, error: &ModelError, failures: u32) -> Option<Recovery> {
    match error.next() {
        _ if error.refused_thinking && context.run.has_thinking() => Some(Recovery::DropThinking),
        Next::Retry => context.model.retry_delay(error, failures).map(|delay| Recovery::Retry {
            after_ms: delay.as_millis().try_into().unwrap_or(u64::MAX),
        }),
        Next::Shrink => {
            let (sent, fixed) =
                (context.tokenizer().count_body(&context.run.request), context.fixed_tokens());
            (sent > fixed).then(|| Recovery::Shrink { ceiling: fixed + (sent - fixed) / 2 })
        }
        Next::GiveUp => None,
    }
}

/// Some servers cut a prompt, or drop its tools, and still answer 200. Only their count shows it.
fn lost_prompt(
    model: &Model,
    bytes: usize,
    tools: &[ToolSpec],
    reply: &Reply,
    our_count: impl Fn() -> usize,
) -> Option<String> {
    // A token is seldom under three bytes, so a plausible report is passed without counting.
    let reported = reply.usage?.input;
    if reported == 0 || reported.saturating_mul(6) >= bytes as u64 {
        return None;
    }
    let ours = our_count() as u64;
    let cure = if model.native_tools() && !tools.is_empty() {
        "If its chat template drops tools, set `model.tool_protocol: text`; if it cut the prompt, raise"
    } else {
        "It may have cut the prompt: raise"
    };
    (reported.saturating_mul(2) < ours).then(|| {
        format!(
            "{LOST_PROMPT} {reported} prompt tokens where about {ours} were sent. {cure} the \
             server's context size or lower `context.max_context_tokens`"
        )
    })
}

/// The server's counts, and ours where it gave none.
pub(super) fn usage(
    tokenizer: &Tokenizer,
    reply: &Reply,
    request_tokens: impl Fn() -> usize,
) -> Usage {
    let count = |text: &str| tokenizer.count(text);
    let reply_tokens = || {
        let calls = reply.calls.iter().map(|call| match &call.arguments {
            Arguments::Json(args) => count(&call.name) + count(&args.to_string()),
            Arguments::Cut(text) | Arguments::Malformed { text, .. } => {
                count(&call.name) + count(text)
            }
        });
        count(&reply.text) + count(&reply.thought) + calls.sum::<usize>()
    };
    let Usage { input, output } = reply.usage.unwrap_or_default();
    Usage {
        input: if input > 0 { input } else { request_tokens() as u64 },
        output: if output > 0 { output } else { reply_tokens() as u64 },
    }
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
