//! `paddock plugin build`.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use paddock_harness::catalog::check_name;
use paddock_harness::config::did_you_mean;
use paddock_harness::error::usage;
use paddock_harness::install::install;
use paddock_harness::text::inert_line;
use paddock_harness::workspace::Workspace;
use paddock_sandbox::runtime::{Sandbox, Source};
use serde::Serialize;

use super::{Language, toolchain};
use crate::args::Global;
use crate::exit::Exit;
use crate::output;

/// The options of `plugin build`.
#[derive(Debug, clap::Args)]
pub(crate) struct BuildArgs {
    /// The plugin to build [default: each one with sources in plugins/]
    name: Option<String>,
}

#[derive(Serialize)]
struct Built {
    name: String,
    path: String,
    digest: String,
    tools: Vec<String>,
}

/// Builds each plugin in turn. One that fails keeps the `.wasm` that it had.
pub(crate) async fn build(args: BuildArgs, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let found = sources(&workspace.plugins_dir()).context("cannot list plugins/")?;
    let chosen = choose(found, args.name)?;
    let sandbox = workspace.sandbox()?;
    let mut all = Vec::new();
    for (name, language) in chosen {
        check_name(&name)?;
        let built = build_one(&workspace, &sandbox, &name, language)
            .await
            .with_context(|| format!("cannot build plugins/{name}"))?;
        if !global.json {
            output::print(&inert_line(&format!(
                "Built {}: {}",
                built.path,
                built.tools.join(", ")
            )));
        }
        all.push(built);
    }
    if global.json {
        output::print_json(&all);
    }
    Ok(Exit::Done)
}

async fn build_one(
    workspace: &Workspace,
    sandbox: &Sandbox,
    name: &str,
    language: Language,
) -> Result<Built> {
    output::note(&format!("Building plugins/{name}"));
    let folder = workspace.plugins_dir().join(name);
    let source = Source::new(toolchain::compile(language, &folder).await?)?;
    let manifest = install(workspace, sandbox, name, &source).await?;
    // A program's one tool is named after its file.
    let tools = if manifest.is_command() {
        vec![name.to_owned()]
    } else {
        manifest.tools.into_iter().map(|tool| tool.name).collect()
    };
    Ok(Built {
        name: name.to_owned(),
        path: format!("plugins/{name}.wasm"),
        digest: source.digest().to_owned(),
        tools,
    })
}

/// The folders of `plugins` that hold sources, by name.
fn sources(plugins: &Path) -> io::Result<BTreeMap<String, Language>> {
    let mut found = BTreeMap::new();
    if !plugins.exists() {
        return Ok(found);
    }
    for entry in fs::read_dir(plugins)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Some(language) = Language::of(&entry.path()).filter(|_| !name.starts_with('.')) {
            found.insert(name, language);
        }
    }
    Ok(found)
}

fn choose(
    mut found: BTreeMap<String, Language>,
    name: Option<String>,
) -> Result<BTreeMap<String, Language>> {
    let Some(name) = name else {
        let none = "no folder in plugins/ holds sources; start one with `paddock plugin new NAME`";
        return if found.is_empty() { Err(usage(none)) } else { Ok(found) };
    };
    if let Some(chosen) = found.remove_entry(&name) {
        return Ok([chosen].into());
    }
    let cure = did_you_mean(&name, found.keys().map(String::as_str))
        .unwrap_or_else(|| format!("start it with `paddock plugin new {name}`"));
    let entries = Language::ALL.map(Language::entry).join(", ");
    Err(usage(format!("plugins/{name} holds none of {entries}; {cure}")))
}
