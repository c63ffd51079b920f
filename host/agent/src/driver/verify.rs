//! Decides whether an answer may reach the user.

use serde_json::Value;

use super::act::RunStop;
use super::{RunLoop, evidence};
use crate::prompts::say;
use crate::run::{Ending, Event, Purpose, Run};
use crate::tool::OutputSchema;
use crate::validator::Checked;

/// How often an answer is sent back before the run admits that it has none.
const SECOND_CHANCES: usize = 2;

impl RunLoop<'_> {
    /// Whether answers are checked, and so must not be shown as they stream in.
    pub(super) fn checks_answers(&self) -> bool {
        self.agent.require_evidence
            || self.calls.gate.validators().iter().any(|it| it.check == Checked::Answer)
    }

    pub(super) fn output_schema(&self) -> Option<Value> {
        self.calls.recorder.read(|run| run.start.output_schema.clone())
    }

    /// How the run ends on the answer that it has just got, or `None` if that is sent back.
    pub(super) async fn verify(&self) -> Result<Option<Ending>, RunStop> {
        let recorder = self.calls.recorder;
        let (step, answer, earlier) = recorder.read(|run| {
            let answer = run.steps.last().map(|step| step.reply.text.clone()).unwrap_or_default();
            (
                run.steps.len(),
                answer,
                run.steps.iter().filter(|step| step.sent_back.is_some()).count(),
            )
        });
        let typed = self.output_schema().map(|schema| {
            OutputSchema::new(&schema)
                .map_err(|why| format!("The output schema {why}."))?
                .check(&answer)
        });
        if let Some(Err(flaw)) = typed {
            recorder.record(Event::SentBack(flaw.clone()));
            // The flaw quotes the answer, which no validator has seen.
            let told = if self.checks_answers() {
                String::new()
            } else {
                format!(". The last was told: {flaw}")
            };
            let error = format!(
                "no answer fit the output schema; try a simpler one, or a stronger model{told}"
            );
            return Ok(
                (earlier >= SECOND_CHANCES).then_some(Ending::Failed { error, fallback: None })
            );
        }
        // A validator must not be fooled by escapes.
        let answer =
            typed.as_ref().and_then(|it| it.as_ref().ok()).map_or(answer, Value::to_string);
        // The brackets and quotation marks of JSON cite and quote nothing.
        let prose =
            typed.as_ref().and_then(|it| it.as_ref().ok()).map_or_else(|| answer.clone(), texts);
        let required = self.agent.require_evidence && recorder.read(Run::finds_its_own_facts);
        let admitted = evidence::admission(&prose).filter(|_| required);
        let unfounded = (required && admitted.is_none())
            .then(|| recorder.read(|run| evidence::flaw(run, &prose)))
            .flatten();
        let purpose = |validator: usize| Purpose::Answer(step, validator);
        let flaw = match &unfounded {
            Some(flaw) => Some(flaw.clone()),
            None => {
                self.calls.validate(Checked::Answer, None, purpose, &Value::Null, &answer).await?
            }
        };
        let unanswered = |missing: &str| match say!("evidence/unanswered", missing = missing) {
            error if typed.is_some() => Ending::Failed { error, fallback: None },
            words => Ending::Unanswered(words),
        };
        let task = || recorder.read(|run| format!("{:.200}", run.start.goal.to_string().trim()));
        let Some(flaw) = flaw else {
            return Ok(Some(match admitted {
                Some("") => unanswered(&task()),
                Some(missing) => unanswered(missing),
                None => Ending::Finished,
            }));
        };
        // Noted first, so that a resumed run asks for a new answer.
        recorder.record(Event::SentBack(flaw.clone()));
        Ok(match unfounded {
            _ if earlier < SECOND_CHANCES => None,
            Some(_) => Some(unanswered(&task())),
            None => Some(Ending::Failed {
                error: format!("a validator turned down every answer, the last because: {flaw}"),
                fallback: Some(say!("endings/no-valid-answer")),
            }),
        })
    }
}

/// Each text in `value`, on a line of its own.
fn texts(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(texts).collect(),
        Value::Object(fields) => fields.values().map(texts).collect(),
        _ => String::new(),
    }
}
