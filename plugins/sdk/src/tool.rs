//! From JSON to a function's parameters, and from its value back to text.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::bindings::exports::paddock::plugin::tools;
use crate::schema::{self, Parameter};

/// What `#[tool]` learned about a function.
pub struct Tool {
    /// The function's name.
    pub name: &'static str,
    /// Its doc comment.
    pub description: &'static str,
    /// Whether it promised to change nothing.
    pub read_only: bool,
    /// Its parameters, in order.
    pub parameters: &'static [Parameter],
    /// Calls it.
    pub run: fn(&mut Arguments) -> Result<String, String>,
}

/// Leads from a function's name to its [`Tool`].
#[diagnostic::on_unimplemented(message = "`{Self}` is not a function marked `#[tool]`")]
pub trait IsTool {
    /// The tool.
    const TOOL: Tool;
}

impl Tool {
    pub(crate) fn describe(&self) -> tools::Tool {
        tools::Tool {
            name: self.name.into(),
            description: self.description.into(),
            input_schema: schema::of(self.parameters),
            read_only: self.read_only,
        }
    }

    pub(crate) fn call(&self, arguments: &str) -> Result<String, String> {
        let arguments: Map<String, Value> = serde_json::from_str(arguments)
            .map_err(|error| format!("the arguments are not a JSON object: {error}"))?;
        let is_known = |name: &str| self.parameters.iter().any(|known| known.name == name);
        match arguments.keys().find(|name| !is_known(name)) {
            Some(name) => Err(format!("{} has no parameter `{name}`", self.name)),
            None => (self.run)(&mut Arguments(arguments)),
        }
    }
}

/// The arguments of one call.
pub struct Arguments(Map<String, Value>);

impl Arguments {
    /// Takes one out. Leaving an argument out is the same as passing null.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, String> {
        match self.0.remove(name) {
            Some(value) => T::deserialize(value).map_err(|error| format!("`{name}`: {error}")),
            None => T::deserialize(Value::Null).map_err(|_| format!("`{name}` is missing")),
        }
    }
}

/// A function's value.
///
/// A `Result` is itself `Serialize`, so no one trait can treat the two apart. An inherent method
/// can, because it wins over the trait's of the same name.
pub struct Returned<T>(pub T);

impl<T, E> Returned<Result<T, E>> {
    /// The text of the value, or of the error.
    pub fn output(self) -> Result<String, String>
    where
        T: Serialize,
        E: Display,
    {
        // The alternate form makes `anyhow` include the causes.
        render(&self.0.map_err(|error| format!("{error:#}"))?)
    }
}

/// The output of a function that cannot fail.
pub trait PlainOutput {
    /// The text of the value.
    fn output(self) -> Result<String, String>;
}

impl<T: Serialize> PlainOutput for Returned<T> {
    fn output(self) -> Result<String, String> {
        render(&self.0)
    }
}

fn render(value: &impl Serialize) -> Result<String, String> {
    match serde_json::to_value(value) {
        Ok(Value::String(text)) => Ok(text),
        // Serialised afresh, since a `Value` sorts fields and widens an `f32`.
        _ => {
            serde_json::to_string(value).map_err(|error| format!("the result is not JSON: {error}"))
        }
    }
}
