//! A tool's name and schema, and the check of arguments against them.

use std::sync::{Arc, OnceLock};

use jsonschema::error::ValidationErrorKind;
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::Value;

use super::mismatch::{self, Mismatch};
use super::quoted::parse_quoted;
use super::spec::ToolSpec;
use super::unquote::unquote;
use super::{bounds, effort, normalize};

const MAX_DESCRIPTION_BYTES: usize = 16 << 10;
const MAX_REGEX_BYTES: usize = 1 << 20;
pub(super) const MAX_MISMATCHES: usize = 10;

/// A tool whose description cannot be offered to a model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the tool `{tool}` cannot be offered: {problem}")]
#[non_exhaustive]
pub struct SignatureError {
    /// The tool's name.
    pub tool: String,
    /// What is wrong with it.
    pub problem: String,
}

/// What a tool is called and what it takes. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Signature(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    spec: ToolSpec,
    schema: Value,
    /// Built on first use: most tools are never called, and start-up pays for all of them.
    validator: OnceLock<Result<Validator, String>>,
}

impl Signature {
    /// Normalizes a name or schema that providers would reject, and refuses a schema that is unsafe to
    /// evaluate.
    pub fn new(
        name: impl AsRef<str>,
        description: impl Into<String>,
        schema: Value,
    ) -> Result<Self, SignatureError> {
        let (name, description) = (name.as_ref(), description.into());
        let refuse = |problem| SignatureError { tool: mismatch::excerpt(name), problem };
        if !name.chars().any(|c| c.is_ascii_alphanumeric()) {
            return Err(refuse("its name needs an ASCII letter or digit".into()));
        }
        if description.len() > MAX_DESCRIPTION_BYTES {
            return Err(refuse(format!("its description is over {MAX_DESCRIPTION_BYTES} bytes")));
        }
        let input_schema = bounds::check(&schema)
            .and_then(|()| normalize::normalize_schema(&schema))
            .map_err(|problem| refuse(format!("its schema {problem}")))?;
        let spec = ToolSpec { name: normalize::normalize_name(name), description, input_schema };
        Ok(Self(Arc::new(Inner { spec, schema, validator: OnceLock::new() })))
    }

    /// The tool as models are told of it.
    pub fn spec(&self) -> &ToolSpec {
        &self.0.spec
    }

    /// The plugin's own schema, which is the one that is enforced.
    pub fn schema(&self) -> &Value {
        &self.0.schema
    }

    /// Compiles the schema now. If that fails, [`check`](Self::check) refuses every call.
    pub fn verify(&self) -> Result<(), SignatureError> {
        self.validator().map(drop).map_err(|problem| SignatureError {
            tool: self.spec().name.clone(),
            problem: format!("its schema does not compile: {problem}"),
        })
    }

    /// Returns the arguments to judge and run, or up to ten ways in which they miss the schema.
    ///
    /// `"600"` and `"[1]"` become `600` and `[1]` where the schema allows no text, `600.0` becomes
    /// `600` where it wants an integer, and an optional field that may not be `null`, but is, is
    /// left out.
    pub fn check(&self, arguments: &Value) -> Result<Value, Vec<Mismatch>> {
        let whole = |expected: String| vec![Mismatch::of_whole(expected)];
        let validator = self.validator().map_err(|problem| {
            whole(format!("no call at all, since this tool's schema does not compile: {problem}"))
        })?;
        bounds::check_arguments(arguments).map_err(whole)?;
        let mut arguments =
            arguments.as_str().and_then(parse_quoted).unwrap_or_else(|| arguments.clone());
        let is_valid = |arguments: &mut Value| {
            bounds::check_arguments(arguments)?;
            effort::check_validation_cost(self.schema(), arguments)?;
            Ok(validator.is_valid(arguments))
        };
        if !arguments.is_object() {
            return Err(vec![Mismatch::new("", "an object".into(), &arguments)]);
        }
        if is_valid(&mut arguments).map_err(whole)? {
            return Ok(arguments);
        }
        let mut arguments = unquote(self.schema(), &arguments).map_err(whole)?;
        if is_valid(&mut arguments).map_err(whole)? {
            return Ok(arguments);
        }
        let errors: Vec<_> = validator.iter_errors(&arguments).collect();
        let trimmed = without_refused_nulls(&arguments, &errors);
        let left: Vec<_> = validator.iter_errors(&trimmed).collect();
        if left.is_empty() {
            return Ok(trimmed);
        }
        // A `null` is worth naming only if leaving it out may be what is wrong.
        let lacks_field =
            left.iter().any(|it| matches!(it.kind(), ValidationErrorKind::Required { .. }));
        let (errors, arguments) =
            if lacks_field { (&errors, &arguments) } else { (&left, &trimmed) };
        Err(errors
            .iter()
            .flat_map(|error| mismatch::explain(error, self.schema(), arguments))
            .take(MAX_MISMATCHES)
            .collect())
    }

    /// Converts what [`check`](Self::check) would, in arguments that may be incomplete.
    pub fn convert(&self, arguments: &Value) -> Value {
        let converted = self.check(arguments).or_else(|_| unquote(self.schema(), arguments));
        converted.unwrap_or_else(|_| arguments.clone())
    }

    fn validator(&self) -> Result<&Validator, &String> {
        // `format` is a note for the model in today's draft, and older drafts are read alike.
        self.0.validator.get_or_init(|| compile(self.schema(), false)).as_ref()
    }
}

/// The validator of a schema that is within [`bounds`].
pub(super) fn compile(schema: &Value, checks_formats: bool) -> Result<Validator, String> {
    // This engine never backtracks, at the price of look-around and back-references.
    let patterns = PatternOptions::regex().size_limit(MAX_REGEX_BYTES);
    let options = jsonschema::options().offline().with_pattern_options(patterns);
    let built = options.should_validate_formats(checks_formats).build(schema);
    built.map_err(|error| mismatch::excerpt(&error.to_string()))
}

/// Models often write `null` for a field that they mean to leave out.
fn without_refused_nulls(arguments: &Value, errors: &[ValidationError<'_>]) -> Value {
    let mut trimmed = arguments.clone();
    for error in errors.iter().filter(|error| error.instance().is_null()) {
        if let Some((parent, field)) = error.instance_path().as_str().rsplit_once('/')
            && let Some(Value::Object(fields)) = trimmed.pointer_mut(parent)
            && fields.get(field).is_some_and(Value::is_null)
        {
            fields.swap_remove(field);
        }
    }
    trimmed
}
