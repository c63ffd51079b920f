//! The JSON Schema that a run's answer must fit. It has the limits of a tool's.

use jsonschema::Validator;
use serde_json::{Value, json};

use super::mismatch::{self, Mismatch};
use super::signature::{MAX_MISMATCHES, compile};
use super::{bounds, effort};
use crate::prompts::say;

/// A schema that is safe to evaluate.
pub struct OutputSchema<'a> {
    schema: &'a Value,
    validator: Validator,
}

impl<'a> OutputSchema<'a> {
    /// The error completes "the output schema …".
    pub fn new(schema: &'a Value) -> Result<Self, String> {
        if !schema.is_object() {
            return Err(r#"must be a JSON object, such as {"type": "string"}"#.to_owned());
        }
        bounds::check(schema)?;
        let validator = compile(schema, true).map_err(|why| format!("is not valid: {why}"))?;
        Ok(Self { schema, validator })
    }

    /// The value that `answer` is or else, for the model, why it does not fit.
    pub(crate) fn check(&self, answer: &str) -> Result<Value, String> {
        let mut value =
            serde_json::from_str(answer).map_err(|why| say!("output/no-json", why = why))?;
        let too_much = |expected| vec![Mismatch::of_whole(expected)];
        let mismatches = bounds::check_arguments(&value)
            .and_then(|()| Ok(effort::check_validation_cost(self.schema, &mut value)?))
            .map_or_else(too_much, |()| {
                let errors = self.validator.iter_errors(&value);
                errors
                    .flat_map(|it| mismatch::explain(&it, self.schema, &value))
                    .take(MAX_MISMATCHES)
                    .collect()
            });
        if mismatches.is_empty() && self.validator.is_valid(&value) {
            return Ok(value);
        }
        let line = |Mismatch { field, expected, sent }: &Mismatch| {
            let field = if field == "arguments" { "the answer" } else { field };
            say!("observations/mismatch", field = field, expected = expected, sent = sent)
        };
        Err(say!(
            "output/mismatch",
            lines = mismatches.iter().map(line).collect::<Vec<_>>().join("\n")
        ))
    }

    /// The JSON that fits and that `answer` was meant as, if it is not quite that. It may have `2.0`
    /// for an integer, or be in a code fence. If it `was_read` by the text protocol, that has taken
    /// any `{"answer": …}` for its own.
    pub(crate) fn normalize(&self, answer: &str, was_read: bool) -> Option<String> {
        let parsed = serde_json::from_str::<Value>(answer).ok();
        let fenced = answer
            .split_once("```")
            .and_then(|(_, rest)| rest.split_once('\n')?.1.rsplit_once("```"));
        let mut readings: Vec<_> =
            [answer].into_iter().chain(fenced.map(|(code, _)| code)).map(str::to_owned).collect();
        if was_read && self.schema["properties"].get("answer").is_some() {
            let is_text = !answer.trim().is_empty() && !answer.contains(['{', '[']);
            let values = parsed.clone().into_iter().chain(is_text.then(|| answer.into()));
            readings.extend(values.map(|value| json!({ "answer": value }).to_string()));
        }
        let value = readings.iter().find_map(|reading| self.check(reading).ok())?;
        (Some(&value) != parsed.as_ref()).then(|| value.to_string())
    }
}
