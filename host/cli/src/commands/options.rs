//! Flags that several commands share.

use std::collections::BTreeMap;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use paddock_harness::Review;
use paddock_harness::harness::ModelOverrides;

/// Which model to ask.
#[derive(Debug, clap::Args)]
pub(crate) struct ModelFlags {
    /// The model's name, in place of `model.model_name`; `local` runs a small one inside paddock
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The server's URL, in place of `model.base_url`
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
}

impl ModelFlags {
    /// The same flags, with `name` as `--model` if there is one.
    pub(crate) fn with_model(&self, name: Option<&str>) -> Self {
        let model = name.map(str::to_owned).or_else(|| self.model.clone());
        Self { model, base_url: self.base_url.clone() }
    }

    /// The flags that were given.
    pub(crate) fn overrides(&self) -> ModelOverrides {
        let flags = [("model_name", &self.model), ("base_url", &self.base_url)].into_iter();
        flags.filter_map(|(setting, flag)| Some((setting.to_owned(), flag.clone()?))).collect()
    }
}

/// Values for rules.
#[derive(Debug, clap::Args)]
pub(crate) struct Vars {
    /// A value that rules read as `run.vars.NAME`, and that the model cannot touch
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = pair)]
    pairs: Vec<(String, String)>,
}

impl Vars {
    pub(crate) fn to_map(&self) -> BTreeMap<String, String> {
        self.pairs.iter().cloned().collect()
    }
}

/// Reads the value of `--review`.
pub(crate) fn review_mode() -> impl TypedValueParser<Value = Review> {
    PossibleValuesParser::new(["each", "end"])
        .map(|word| if word == "end" { Review::End } else { Review::Each })
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
