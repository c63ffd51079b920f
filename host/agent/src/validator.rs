//! Any tool as a check on another tool's arguments or result, or on the final answer.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::run::Call;

/// One entry of `validators`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Validator {
    /// What is checked.
    pub check: Checked,
    /// The tool whose arguments or result that is. `None` for the answer.
    pub tool: Option<String>,
    /// The tool that checks.
    pub with: String,
    /// Its arguments. A value such as `$result` stands for what it names. If left out, arguments
    /// are passed on as they are, and a result or an answer fills the one required parameter.
    pub args: Option<Map<String, Value>>,
}

/// What a validator checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Checked {
    /// A call's arguments, before policy sees them.
    Arguments,
    /// A call's output, before the model sees it.
    Result,
    /// The final answer, before the user sees it.
    Answer,
}

/// What a validator's arguments can be made of.
#[derive(Clone, Copy)]
pub(crate) struct Evidence<'a> {
    pub(crate) task: &'a str,
    pub(crate) arguments: &'a Value,
    /// The result or the answer.
    pub(crate) text: &'a str,
}

impl Validator {
    /// What is wrong with this entry, given the schema of the tool that checks.
    pub fn problem(&self, schema: &Value) -> Option<String> {
        let blank = Evidence { task: "", arguments: &Value::Null, text: "" };
        match (self.check, &self.tool) {
            (Checked::Answer, Some(_)) => Some("an answer is no tool's; take `tool` out".into()),
            (Checked::Arguments | Checked::Result, None) => {
                Some("add the `tool` that is checked".into())
            }
            _ => self.arguments(schema, blank).err(),
        }
    }

    /// The arguments for the tool that checks.
    pub(crate) fn arguments(
        &self,
        schema: &Value,
        evidence: Evidence<'_>,
    ) -> Result<Value, String> {
        if let Some(args) = &self.args {
            return args
                .iter()
                .map(|(name, value)| Ok((name.clone(), self.fill(value, evidence)?)))
                .collect();
        }
        match (self.check, schema["required"].as_array().map(Vec::as_slice)) {
            (Checked::Arguments, _) => Ok(evidence.arguments.clone()),
            (_, Some([Value::String(only)])) => {
                Ok(Value::from_iter([(only.clone(), evidence.text)]))
            }
            _ => Err(format!(
                "`{}` has no single required parameter; say what it gets under `args`",
                self.with
            )),
        }
    }

    fn fill(&self, value: &Value, evidence: Evidence<'_>) -> Result<Value, String> {
        let Some(name) = value.as_str().and_then(|text| text.strip_prefix('$')) else {
            return Ok(value.clone());
        };
        Ok(match (name, self.check) {
            ("task", _) => evidence.task.into(),
            ("result", Checked::Result) | ("answer", Checked::Answer) => evidence.text.into(),
            ("arguments", Checked::Arguments | Checked::Result) => evidence.arguments.clone(),
            (_, Checked::Arguments | Checked::Result)
                if let Some(field) = name.strip_prefix("arguments.") =>
            {
                evidence.arguments[field].clone()
            }
            _ if name.starts_with('$') => name.into(),
            _ => Err(format!(
                "`${name}` means nothing here; use $task, $arguments, $arguments.NAME, $result or \
                 $answer as the check has them, or $$ for a dollar sign"
            ))?,
        })
    }
}

/// Whether a validator's `output` says no: `false`, or an object whose `ok` or `valid` is false.
/// A validator that fails in any way says no too.
pub(crate) fn objects(validator: &Call) -> bool {
    validator.output().is_none_or(|output| {
        let verdict: Value = serde_json::from_str(output).unwrap_or_default();
        [&verdict, &verdict["ok"], &verdict["valid"]].contains(&&Value::Bool(false))
    })
}
