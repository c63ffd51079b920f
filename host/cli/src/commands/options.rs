//! Flags that several commands share.

use std::collections::BTreeMap;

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

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text
        .split_once('=')
        .filter(|(name, _)| !name.is_empty())
        .ok_or("write it as NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
