//! Asks the model for summaries. Each is one attempt, since there is always a way without it.

use serde_json::Value;

use super::{RunLoop, think};
use crate::context::summary::OlderRounds;
use crate::context::{Context, Request};
use crate::model::{CacheUsage, Usage};
use crate::run::{Call, CallId, Event, Run, SideRequest, Summary};
use crate::store::Durability;

/// The part of the budget past which a result is summarised, where the config asks for that.
const LONG_RESULT: f64 = 0.3;

impl RunLoop<'_> {
    /// Summarises the older rounds if `request` shows that it is time, and says whether it did.
    pub(super) async fn summarize(&self, request: &Request) -> bool {
        let made = self.summary_of(|context| context.rounds_due_for_summary(request)).await;
        made.map(|(summary, side)| self.calls.recorder.record(Event::Summarised(summary, side)))
            .is_some()
    }

    /// The summary that also covers the rounds that `choose` picks, if it picks any.
    pub(super) async fn summary_of(
        &self,
        choose: impl for<'c> Fn(&Context<'c>) -> Option<OlderRounds<'c>>,
    ) -> Option<(Summary, Option<SideRequest>)> {
        let body = self.with_context(|it| Some(it.summary_request(&choose(&it)?)))??;
        let (reply, side) = self.send_side_request(body, Summary::parse).await;
        Some((self.with_context(|it| Some(it.summarize(&choose(&it)?, reply)))??, side))
    }

    /// Summarises each of the latest results that is too long, if the config says so.
    pub(super) async fn summarize_long_results(&self) {
        if !self.agent.summarise_results {
            return;
        }
        let due = |context: Context<'_>| -> Vec<(CallId, Option<Value>)> {
            let long = |text: &str| !context.fits(text, context.share(LONG_RESULT));
            let is_due = |call: &&Call| call.condensed.is_none() && call.output().is_some_and(long);
            context
                .run
                .latest_calls()
                .iter()
                .filter(is_due)
                .map(|call| (call.id, context.condense_request(call)))
                .collect()
        };
        for (id, body) in self.with_context(due).unwrap_or_default() {
            let read = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
            let (text, side) = self.send_side_request(body, read).await;
            self.calls.recorder.record(Event::Condensed(id, text, side));
        }
    }

    /// What `read` makes of the reply to `body`, and the record of having asked.
    async fn send_side_request<T>(
        &self,
        body: Option<Value>,
        read: impl Fn(&str) -> Option<T>,
    ) -> (Option<T>, Option<SideRequest>) {
        let model = self.calls.recorder.read(|run: &Run| self.agent.models.get(run.model));
        // A script's replies are for the steps alone.
        let Some((body, model)) = body.zip(model.filter(|model| !model.is_script())) else {
            return (None, None);
        };
        // What it quotes goes on record first. A store that fails stops the run at its next request.
        if self.calls.recorder.save(Durability::Process).await.is_err() {
            return (None, None);
        }
        let (value, usage, cache, error) = match model.send(&body, 0, &[], &|_| {}).await {
            Ok(reply) => {
                let value = read(&reply.text).filter(|_| reply.calls.is_empty());
                let error =
                    value.is_none().then(|| "the reply was not in the form asked for".to_owned());
                let tokenizer = &self.agent.tokenizer;
                let usage = think::usage(tokenizer, &reply, || tokenizer.count_body(&body));
                (value, usage, reply.cache, error)
            }
            Err(error) => (None, Usage::default(), CacheUsage::default(), Some(error.to_string())),
        };
        let cost = model.cost_with_cache(usage, cache);
        (value, Some(SideRequest { body, usage, cache, cost, error }))
    }
}
