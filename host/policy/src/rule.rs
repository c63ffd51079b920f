//! Entries of `rules`.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::nearest::hint;
use crate::part::{ActionPart, Kind};
use crate::when::Condition;
use crate::{Basis, Decision, Imagined, Marks, PastResult, Situation, SyntaxError, Verdict};

/// A verdict for the actions that match. It is checked as it is parsed.
///
/// `when` is CEL, and sees:
///
/// | Action | Variables |
/// |---|---|
/// | any | `args`, `tool`, `plugin`, `call.approved`, `run.{calls,vars,private,untrusted}` |
/// | `read` | `path` |
/// | `write` | `path`, `size`, `folder`, `change` (`created`, `changed`, `moved` or `deleted`) |
/// | `http` | `request.{method,url,origin,host,path,query,headers,body,json,size}` |
/// | `exec` | `program` (its name, without a folder), `argv` (the program, then its arguments) |
///
/// It adds `from_user(value)` and `sum(list)`, and departs from CEL wherever CEL would let a rule
/// miss in silence: there is one kind of number, so `7 / 2` is `3.5`; comparing unlike types fails;
/// and an argument that is left out is the same as one that is `null`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(with = "Written")]
pub struct Rule {
    written: Arc<Written>,
    condition: Option<Arc<Condition>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a rule such as { action: call, tool: NAME, then: ask }")]
struct Written {
    /// The kind of action that it judges.
    action: Kind,
    /// Only this plugin's actions.
    #[serde(default, deserialize_with = "not_blank")]
    #[schemars(with = "String")]
    plugin: Option<String>,
    /// Only this tool's actions.
    #[serde(default, deserialize_with = "not_blank")]
    #[schemars(with = "String")]
    tool: Option<String>,
    /// A condition in CEL. Left out, the rule always matches.
    #[serde(default, deserialize_with = "not_blank")]
    #[schemars(with = "String")]
    when: Option<String>,
    /// The verdict.
    then: Verdict,
    /// What the person and the model are told.
    reason: Option<String>,
    /// Whether a request, or a call of a remote tool, is allowed even in a private run.
    #[serde(default)]
    with_private: bool,
    /// Imagined actions, each with the verdict to `expect` of the whole policy.
    #[serde(default)]
    examples: Vec<Imagined>,
}

/// What a rule's `when` gave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// True, or there is none.
    Matched,
    /// False.
    NotMatched,
    /// Neither, for this reason.
    Failed(String),
}

/// A key left blank would otherwise widen the rule to everything.
fn not_blank<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    match Option::<String>::deserialize(from)? {
        Some(text) if !text.trim().is_empty() => Ok(Some(text)),
        _ => Err(serde::de::Error::custom(
            "this key of a rule is blank; give it a value (in quotes, if it starts with `!`) or \
             remove it",
        )),
    }
}

impl TryFrom<Written> for Rule {
    type Error = SyntaxError;

    fn try_from(written: Written) -> Result<Self, SyntaxError> {
        if written.with_private
            && !matches!((written.action, written.then), (Kind::Http | Kind::Call, Verdict::Allow))
        {
            let problem = "`with_private` belongs only on a rule with `action: http` or `call`, and `then: allow`";
            return Err(SyntaxError(problem.to_owned()));
        }
        for (number, example) in (1..).zip(&written.examples) {
            (example.check_as_example(written.action)).map_err(|problem| {
                SyntaxError(format!("example {number} of this rule: {problem}"))
            })?;
        }
        let condition = written.when.as_deref().map(|when| Condition::parse(when, written.action));
        Ok(Self { condition: condition.transpose()?.map(Arc::new), written: Arc::new(written) })
    }
}

impl Rule {
    /// The plugin that it is limited to.
    pub fn plugin(&self) -> Option<&str> {
        self.written.plugin.as_deref()
    }

    /// The tool that it is limited to.
    pub fn tool(&self) -> Option<&str> {
        self.written.tool.as_deref()
    }

    /// Checks that each `args.NAME` in `when` is an argument of a tool with this JSON Schema.
    pub fn check_args(&self, schema: &Value) -> Result<(), SyntaxError> {
        let mut used = self.condition.iter().flat_map(|condition| condition.arguments());
        used.try_for_each(|name| check_argument(name, schema)).map_err(SyntaxError)
    }

    pub(crate) fn kind(&self) -> Kind {
        self.written.action
    }

    pub(crate) fn with_private(&self) -> bool {
        self.written.with_private
    }

    pub(crate) fn examples(&self) -> &[Imagined] {
        &self.written.examples
    }

    /// Whether it may look at `run.calls` for an action of `tool`.
    pub(crate) fn reads_calls(&self, tool: &str) -> bool {
        self.tool().is_none_or(|own| own == tool)
            && self.condition.as_ref().is_some_and(|when| when.reads("run", "calls"))
    }

    pub(crate) fn reads_results(&self, tool: &str) -> bool {
        self.tool().is_none_or(|own| own == tool)
            && self.condition.as_ref().is_some_and(|when| when.reads_results())
    }

    /// Evaluates `when`, if the rule is about this action, plugin and tool at all.
    pub(crate) fn try_on(
        &self,
        situation: &Situation<'_>,
        results: &[PastResult],
        part: ActionPart<'_>,
    ) -> Option<Outcome> {
        let selected = self.kind() == part.kind()
            && self.plugin().is_none_or(|plugin| plugin == situation.caller.plugin)
            && self.tool().is_none_or(|tool| tool == situation.caller.tool);
        selected.then(|| {
            match self.condition.as_ref().map(|when| when.holds(situation, results, part)) {
                None | Some(Ok(true)) => Outcome::Matched,
                Some(Ok(false)) => Outcome::NotMatched,
                Some(Err(problem)) => Outcome::Failed(problem),
            }
        })
    }

    /// What the rule at `index` says once it has matched. An ask names the marks that it read.
    pub(crate) fn decision(&self, index: usize, marks: &Marks) -> Decision {
        let then = self.written.then;
        let mut reason = self.written.reason.clone().unwrap_or_else(|| {
            let verb = match then {
                Verdict::Allow => "allows this",
                Verdict::Ask => "asks for a person's approval",
                Verdict::Deny => "forbids this",
            };
            format!("rule {} {verb}", index + 1)
        });
        if let (Verdict::Ask, Some(condition)) = (then, &self.condition) {
            for (mark, cause) in [("private", &marks.private), ("untrusted", &marks.untrusted)] {
                if let Some(cause) = cause.as_ref().filter(|_| condition.reads("run", mark)) {
                    reason += &format!(" (this run has {cause})");
                }
            }
        }
        Decision::new(then, Basis::Rule(index), reason)
    }
}

/// Complains if `schema` lists its arguments and `name` is not among them.
pub(crate) fn check_argument(name: &str, schema: &Value) -> Result<(), String> {
    let is_open = schema.get("additionalProperties").is_some_and(|more| *more != false)
        || ["patternProperties", "$ref", "allOf", "anyOf", "oneOf"]
            .iter()
            .any(|keyword| schema.get(keyword).is_some());
    match schema["properties"].as_object() {
        Some(known) if !is_open && !known.contains_key(name) => {
            let hint = hint(name, known.keys().map(String::as_str));
            Err(format!("the tool has no argument `{name}`; {hint}"))
        }
        _ => Ok(()),
    }
}

impl fmt::Display for Rule {
    /// One line, such as `deny call by refund_order when args.amount > 500`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.written.then, self.kind().name())?;
        if let Some(name) = self.tool().or(self.plugin()) {
            write!(f, " by {name}")?;
        }
        if self.with_private() {
            f.write_str(", with private data,")?;
        }
        if let Some(when) = &self.written.when {
            write!(f, " when {}", when.lines().map(str::trim).collect::<Vec<_>>().join(" "))?;
        }
        Ok(())
    }
}
