//! When a run ends.

use std::convert::Infallible;
use std::time::Duration;

use jiff::Timestamp;

use super::act::RunStop;
use super::{RunLoop, repeat};
use crate::consent::{Consent, Question, obtain_consent};
use crate::model::Stop;
use crate::prompts::say;
use crate::run::{Briefing, Ending, Run, Step, Subject};

/// How often in a row the model is asked to correct its reply.
const CORRECTIONS: usize = 2;
/// How many steps in a row may hold nothing but repeats.
const REPEATED_STEPS: usize = 3;
/// How many results a partial answer quotes, and how many characters of each.
const QUOTED: (usize, usize) = (5, 400);

/// How much a run may use. Tokens and cost are checked before each request.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Replies from the model: `loop.max_iterations` in the config.
    pub steps: usize,
    /// Tokens sent and received.
    pub tokens: Option<u64>,
    /// Their price.
    pub cost: Option<f64>,
    /// Working time. Waiting for a person does not count.
    pub time: Option<Duration>,
    /// A run that passes this many times the usual tokens of its kind waits for a person.
    pub surge_factor: Option<f64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { steps: 100, tokens: None, cost: None, time: None, surge_factor: Some(2.0) }
    }
}

impl Limits {
    /// These limits, narrowed by a run's own.
    pub(crate) fn within(self, briefing: &Briefing) -> Self {
        fn least<T: PartialOrd>(a: Option<T>, b: Option<T>) -> Option<T> {
            [a, b].into_iter().flatten().reduce(|a, b| if b < a { b } else { a })
        }
        let seconds =
            briefing.max_seconds.and_then(|it| Duration::try_from_secs_f64(it.max(0.0)).ok());
        Self {
            steps: briefing.max_steps.map_or(self.steps, |steps| steps.min(self.steps)),
            tokens: least(self.tokens, briefing.max_tokens),
            cost: least(self.cost, briefing.max_cost),
            time: least(self.time, seconds),
            ..self
        }
    }

    /// Whether `run`, with its children, could take another step.
    pub fn leave_room_for(self, run: &Run) -> bool {
        let own = self.within(&run.start.briefing);
        own.exceeded(run).is_none()
            && run.replies() < own.steps
            && own.time.is_none_or(|most| run.worked < most)
    }

    /// How `run` ends instead of asking the model again, once its calls have their outcomes.
    pub(crate) fn ending(&self, run: &Run) -> Option<Ending> {
        conclusion(run).or_else(|| Some(limit(run, self.exceeded(run)?)))
    }

    fn exceeded(&self, run: &Run) -> Option<String> {
        let raise = |key: &str| format!("raise `loop.{key}` and resume it to go on");
        if run.steps.len() >= self.steps {
            let steps =
                if self.steps == 1 { "1 step".to_owned() } else { format!("{} steps", self.steps) };
            Some(format!("the run reached its limit of {steps}; {}", raise("max_iterations")))
        } else if let Some(most) = self.tokens.filter(|most| run.tokens() >= *most) {
            Some(format!(
                "the run used {} of its {most} tokens; {}",
                run.tokens(),
                raise("max_tokens")
            ))
        } else if let Some((cost, most)) =
            run.cost.zip(self.cost).filter(|(cost, most)| cost >= most)
        {
            Some(format!("the run cost {cost:.4} of the {most} it may; {}", raise("max_cost")))
        } else {
            None
        }
    }

    pub(super) fn out_of_time(&self, run: &Run) -> Ending {
        let seconds = self.time.unwrap_or_default().as_secs_f64();
        let cure = "raise `loop.max_seconds` and resume it to go on";
        limit(run, format!("the run reached its time limit of {seconds} s; {cure}"))
    }
}

/// The ending that the latest replies call for.
fn conclusion(run: &Run) -> Option<Ending> {
    let last @ Step { reply, .. } = run.steps.last().filter(|step| step.stands())?;
    if last.is_answer() {
        return Some(Ending::Finished);
    }
    let recent = run.steps.get(run.resumed_at_step..).filter(|steps| !steps.is_empty())?;
    let in_a_row =
        |alike: &dyn Fn(&Step) -> bool| recent.iter().rev().take_while(|it| alike(it)).count();
    if in_a_row(&|step| repeat::only_repeats(run, step)) >= REPEATED_STEPS {
        let reason = "the model kept repeating the same calls; reword the task, or set `polled: true` \
                      on a tool that is meant to be called again";
        return Some(limit(run, reason.to_owned()));
    }
    let failed =
        |error: String| Ending::Failed { error, fallback: Some(say!("endings/no-usable-reply")) };
    let unusable = in_a_row(&|step| step.reply.calls.is_empty() && step.stands());
    match &reply.stop {
        _ if unusable == 0 => None,
        Stop::Cut => Some(Ending::Limit {
            reason: "the answer was cut short at the model's output cap; raise `model.max_tokens`"
                .into(),
            partial: if reply.text.trim().is_empty() { so_far(run) } else { reply.text.clone() },
        }),
        Stop::Refused => Some(failed(
            format!("the provider declined to answer. {}", reply.text).trim_end().into(),
        )),
        _ if unusable <= CORRECTIONS => None,
        Stop::Unparsed(problem) => Some(failed(format!(
            "the model's reply could not be read after {CORRECTIONS} corrections ({problem}); try a stronger model"
        ))),
        Stop::Complete => {
            Some(failed("the model kept sending empty replies; try another model".into()))
        }
    }
}

fn limit(run: &Run, reason: String) -> Ending {
    Ending::Limit { reason, partial: so_far(run) }
}

/// The model's last remark and the latest results.
fn so_far(run: &Run) -> String {
    let (results, characters) = QUOTED;
    let quote = run.asked_calls().rev().filter_map(|call| {
        let output = run.newest(call).output()?.trim();
        let more = if output.chars().nth(characters).is_some() { "…" } else { "" };
        Some(format!("- {}: {output:.characters$}{more}", call.name))
    });
    let mut lines: Vec<String> = quote.take(results).collect();
    lines.reverse();
    let remarks = run.steps.iter().rev().filter(|step| !step.reply.calls.is_empty());
    lines.extend(
        remarks.map(|step| step.reply.text.trim()).find(|it| !it.is_empty()).map(String::from),
    );
    if lines.is_empty() {
        say!("endings/nothing-yet")
    } else {
        say!("endings/so-far", results = lines.join("\n"))
    }
}

impl RunLoop<'_> {
    /// Stops the run when its time is up.
    pub(super) async fn keep_time(&self) -> Infallible {
        if let Some(allowed) = self.limits.time {
            let worked = || self.calls.recorder.read(|run| run.worked_until(Timestamp::now()));
            while let Some(left) = allowed.checked_sub(worked()) {
                tokio::time::sleep(left.max(Duration::from_millis(10))).await;
            }
            self.calls.cancel.cancel();
        }
        std::future::pending().await
    }

    /// Has a person look at a run that is far larger than is usual for its kind.
    pub(super) async fn check_surge(&self) -> Result<(), RunStop> {
        let (tokens, usual) =
            self.calls.recorder.read(|run| (run.tokens(), run.start.usual_tokens));
        let Some((usual, factor)) = usual.zip(self.limits.surge_factor) else {
            return Ok(());
        };
        if tokens as f64 <= usual as f64 * factor {
            return Ok(());
        }
        let reason = format!(
            "this run has used {tokens} tokens, over {factor} times the {usual} that runs of its kind take on average"
        );
        let question =
            Question { subject: Subject::Surge, reason: reason.clone(), scopes: Vec::new() };
        Err(RunStop::Ended(
            match obtain_consent(self.calls.recorder, self.approver, question).await? {
                Consent::Given => return Ok(()),
                Consent::Pending => Ending::Waiting,
                Consent::Declined(_) | Consent::Expired => self
                    .calls
                    .recorder
                    .read(|run| limit(run, format!("{reason}, and nobody let it go on"))),
            },
        ))
    }
}
