//! A model's chat template, rendered as the `transformers` library would render it.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, ErrorKind};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Context, Result};

/// For a GGUF file that has no template, as in llama.cpp.
pub(crate) const CHATML: &str = include_str!("chatml.jinja");
const NAME: &str = "chat";
/// A template comes with a download, so it may not loop for ever.
const FUEL: u64 = 2_000_000;

/// One turn of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    /// `system`, `user`, `assistant` or `tool`.
    pub role: String,
    /// All of its text, calls included.
    pub content: String,
}

pub(crate) struct Template {
    environment: Environment<'static>,
    /// Whether it describes tools to the model.
    pub(crate) takes_tools: bool,
}

impl Template {
    pub(crate) fn new(source: &str) -> Result<Self> {
        let subject = "its chat template";
        // `generation` marks what a model is trained on, and renders as its body.
        let generation = Regex::new(r"(\{%-?\s*(?:end)?)generation\b").about(subject)?;
        let source = generation.replace_all(source, |found: &regex::Captures<'_>| {
            format!("{}{}", &found[1], if found[1].ends_with("end") { "if" } else { "if true" })
        });

        let mut environment = Environment::new();
        let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
        environment.set_syntax(syntax.about(subject)?);
        environment.set_fuel(Some(FUEL));
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| {
            Err::<(), _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
        });
        environment.add_function("strftime_now", |format: &str| {
            jiff::fmt::strtime::format(format, jiff::Timestamp::now()).unwrap_or_default()
        });
        environment.add_template_owned(NAME, source.into_owned()).about(subject)?;
        let variables = environment.get_template(NAME).about(subject)?.undeclared_variables(false);
        Ok(Self { takes_tools: variables.contains("tools"), environment })
    }

    pub(crate) fn render(&self, variables: &Value) -> Result<String> {
        let template = self.environment.get_template(NAME);
        template.and_then(|it| it.render(Serde(variables))).about("its chat template")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn python_methods_and_generation_blocks_work() {
        let source = "{% for m in messages %}\n  {%- generation %}\n{{ m.content.strip() }}|\
                      {% endgeneration -%}\n{% endfor %}{{ tools | length }}";
        let template = Template::new(source).unwrap();
        let variables = json!({ "messages": [{ "content": " <a> " }], "tools": [1, 2] });
        assert_eq!(template.render(&variables).unwrap(), "<a>|2");
        assert!(template.takes_tools && !Template::new(CHATML).unwrap().takes_tools);
    }

    #[test]
    fn a_broken_or_refusing_template_is_an_error() {
        assert!(Template::new("{% for %}").is_err());
        let refusing = Template::new("{{ raise_exception('roles must alternate') }}").unwrap();
        assert!(refusing.render(&json!({})).unwrap_err().to_string().contains("must alternate"));
    }
}
