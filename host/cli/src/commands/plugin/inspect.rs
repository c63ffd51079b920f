//! `paddock plugin inspect`

use std::path::Path;

use anyhow::{Context, Result};
use paddock_harness::catalog::{Place, STANDARD, check_name, dropped_in_names, standard};
use paddock_harness::config::Config;
use paddock_harness::disk;
use paddock_harness::lock::Lock;
use paddock_harness::view::plugin::{PluginReport, PluginStatus};
use paddock_harness::workspace::Workspace;

use super::no_such_plugin;
use crate::args::Global;
use crate::exit::Exit;
use crate::output;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A plugin's name, or the path of a .wasm file
    plugin: String,
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let (name, place) = resolve(&workspace, &args.plugin)?;
    let sandbox = workspace.sandbox()?;
    let described = place.describe(&name, &sandbox, &workspace).await;
    let described = described.with_context(|| format!("cannot load {}", args.plugin))?;

    let lock = Lock::read(&workspace).unwrap_or_else(|error| {
        output::warn(&format!("{error:#}"));
        Lock::default()
    });
    let report = match place {
        Place::Standard(_) => {
            let mut report = PluginReport::new(&name, &described, None, &workspace.config);
            report.status = PluginStatus::Standard;
            report
        }
        // A stranger's `files.wasm` would never get the grants of the standard plugin.
        _ if check_name(&name).is_err() => {
            PluginReport::new(&name, &described, None, &Config::default())
        }
        _ => PluginReport::new(&name, &described, lock.pins.get(&name), &workspace.config),
    };
    if global.json {
        output::print_json(&report)
    } else {
        output::print(&report.to_string())
    }
    Ok(Exit::Done)
}

/// The name and place of what the operator typed.
fn resolve(workspace: &Workspace, typed: &str) -> Result<(String, Place)> {
    let (path, dropped_in) = (Path::new(typed), workspace.plugin_path(typed));
    if workspace.config.plugin(typed).mcp.is_some() {
        Ok((typed.to_owned(), Place::Server))
    } else if check_name(typed).is_ok() && !disk::is_absent(&dropped_in) {
        Ok((typed.to_owned(), Place::File(dropped_in)))
    } else if let Some(code) = standard(typed) {
        Ok((typed.to_owned(), Place::Standard(code)))
    } else if path.is_file() || typed.contains('/') || typed.ends_with(".wasm") {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        Ok((stem.into_owned(), Place::File(path.to_owned())))
    } else {
        let names = dropped_in_names(workspace);
        let names = names.iter().map(String::as_str).chain(STANDARD.iter().map(|(name, _)| *name));
        Err(no_such_plugin(typed, names))
    }
}
