//! Judges imagined actions, one line of JSON at a time: `decide POLICY.yaml`.
//!
//! The first line of input lists the tools, as `[{"name", "plugin", "schema"}]`. Each later line is
//! an [`Imagined`] action, and is answered with a line that holds its explanation.
//! `bench/agentdojo` gets every decision this way.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{self, Write};
use std::{env, fs};

use paddock_policy::{Grants, HttpGrant, Imagined, KnownTool, Origin, Policy, Rule};
use serde::Deserialize;
use serde_json::Value;

/// The part of `paddock.yaml` that bears on calls and requests.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    plugins: BTreeMap<String, Plugin>,
    rules: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Plugin {
    http: Vec<HttpGrant>,
    secrets: Vec<Secret>,
    trusted: bool,
}

#[derive(Deserialize)]
struct Secret {
    origin: Origin,
}

#[derive(Deserialize)]
struct Tool {
    name: String,
    plugin: String,
    schema: Value,
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args().nth(1).ok_or("usage: decide POLICY.yaml")?;
    // Unquoted, `when: !a && b` is a tag, an anchor and `b`.
    let options = serde_saphyr::options! { reject_unsupported_tags: true };
    let config = serde_saphyr::from_str_with_options(&fs::read_to_string(path)?, options);
    let policy = into_policy(config.map_err(|error| error.to_string())?);

    let mut lines = io::stdin().lines();
    let tools: Vec<Tool> = serde_json::from_str(&lines.next().ok_or("no list of tools")??)?;
    let tools: Vec<_> = (tools.iter())
        .map(|Tool { name, plugin, schema }| KnownTool { name, plugin, schema, read_only: false })
        .collect();
    for rule in &policy.rules {
        let Some(name) = rule.tool() else { continue };
        let tool = tools.iter().find(|tool| tool.name == name);
        rule.check_args(tool.ok_or(format!("there is no tool `{name}`"))?.schema)?;
    }

    for line in lines {
        let imagined: Imagined = serde_json::from_str(&line?)?;
        writeln!(io::stdout(), "{}", serde_json::to_string(&policy.imagine(&imagined, &tools)?)?)?;
    }
    Ok(())
}

fn into_policy(config: Config) -> Policy {
    let mut policy = Policy::default();
    policy.rules = config.rules;
    for (name, plugin) in config.plugins {
        let mut grants = Grants::default();
        grants.http = plugin.http;
        grants.secret_origins = plugin.secrets.into_iter().map(|secret| secret.origin).collect();
        grants.trusted = plugin.trusted;
        policy.plugins.insert(name, grants);
    }
    policy
}
