//! A rule's `when`: CEL, checked at load and evaluated so that it fails closed.

mod check;
mod functions;
mod schema;
mod sources;
mod variables;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use cel::{Context, ExecutionError, IdedExpr, Value};
use regex::Regex;

use self::check::Uses;
use crate::part::{ActionPart, Kind};
use crate::syntax::excerpt;
use crate::{PastResult, Situation, SyntaxError};

const MAX_BYTES: usize = 2048;
/// The deepest expression, which bounds the stack that an evaluation needs.
const MAX_DEPTH: u16 = 32;
/// The generated parser takes many large frames for each level of nesting.
const PARSER_STACK: usize = 32 << 20;

#[derive(Debug)]
pub(crate) struct Condition {
    expression: IdedExpr,
    uses: Uses,
    regexes: Arc<[Regex]>,
}

impl Condition {
    pub(crate) fn parse(source: &str, action: Kind) -> Result<Self, SyntaxError> {
        let error = |problem: &str| SyntaxError::new(source.trim(), "a valid `when`", problem);
        if source.len() > MAX_BYTES {
            return Err(error("it is longer than 2,048 bytes; split it into several rules"));
        }
        // On a thread of its own, the parser has a known stack, and a panic ends only that thread.
        std::thread::scope(|scope| {
            let parser = std::thread::Builder::new().stack_size(PARSER_STACK);
            let parser = parser.spawn_scoped(scope, || Self::compile(source, action));
            let parsed = parser.map_err(|cause| error(&cause.to_string()))?.join();
            parsed.map_err(|_| error("the CEL parser gave up"))?.map_err(|problem| error(&problem))
        })
    }

    fn compile(source: &str, action: Kind) -> Result<Self, String> {
        let parser = functions::environment()?.parser().max_recursion_depth(2 * MAX_DEPTH);
        let mut expression =
            parser.parse(source).map_err(|errors| match errors.errors.first() {
                Some(first) => format!("at column {}: {}", first.pos.1, excerpt(&first.msg)),
                None => "it is not CEL".to_owned(),
            })?;
        let (uses, regexes) = check::check(&mut expression, action)?;
        Ok(Self { expression, uses, regexes: regexes.into() })
    }

    /// The names that follow `args.`.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = &str> {
        self.uses.arguments.iter().map(String::as_str)
    }

    /// Whether it looks at this field of this variable.
    pub(crate) fn reads(&self, variable: &'static str, field: &'static str) -> bool {
        self.uses.fields.contains(&(variable, field))
    }

    /// Whether it calls `sources`.
    pub(crate) fn reads_results(&self) -> bool {
        self.uses.variables.contains(sources::RESULTS)
    }

    /// Whether it is true of `part`, or else why that cannot be said.
    pub(crate) fn holds(
        &self,
        situation: &Situation<'_>,
        results: &[PastResult],
        part: ActionPart<'_>,
    ) -> Result<bool, String> {
        let mut context = Context::with_env(functions::environment()?.clone());
        variables::bind(&mut context, &self.uses, situation, results, part)?;
        functions::bind_regexes(&mut context, &self.regexes)?;
        match catch_unwind(AssertUnwindSafe(|| context.resolve(&self.expression))) {
            Ok(Ok(Value::Bool(holds))) => Ok(holds),
            Ok(Ok(other)) => {
                Err(format!("its `when` gave a {}, not true or false", other.type_of()))
            }
            Ok(Err(error)) => Err(self.describe(&error, situation)),
            Err(_) => Err("the CEL interpreter gave up".to_owned()),
        }
    }

    /// The model reads this, so it never holds a value: that might be one of `run.vars`.
    fn describe(&self, error: &ExecutionError, situation: &Situation<'_>) -> String {
        match error {
            ExecutionError::NoSuchKey(key) => match key.as_str() {
                var if self.uses.vars.contains(var) && !situation.vars.contains_key(var) => {
                    format!("`run.vars.{var}` is not set; start the run with `--var {var}=VALUE`")
                }
                "json" if self.reads("request", "json") => {
                    "the request's body is not JSON with distinct keys".to_owned()
                }
                name if self.uses.keys.contains(name) => {
                    format!("there is no `{name}`; test for it first with `has(…)` or `in`")
                }
                _ => "a key is missing; test for it first with `in`".to_owned(),
            },
            ExecutionError::NoSuchOverload(error) => {
                let function = error.function().trim_matches(['_', '@']);
                format!("`{function}` does not work on {}", error.argument_types().join(" and "))
            }
            ExecutionError::FunctionError { function, message } if function == functions::OURS => {
                message.clone()
            }
            ExecutionError::FunctionError { function, .. } => {
                format!("`{function}` cannot take that value")
            }
            ExecutionError::UnexpectedType { got, want } => format!("expected {want}, found {got}"),
            ExecutionError::IndexOutOfBounds(_) => "an index is past the end of a list".to_owned(),
            _ => "an operator was given a value that it cannot take".to_owned(),
        }
    }
}
