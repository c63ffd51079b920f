//! `paddock plugin accept`

use anyhow::{Context, Result, bail};
use paddock_harness::catalog::{Place, Survey};
use paddock_harness::install;
use paddock_harness::view::plugin::{PluginReport, PluginStatus};

use super::{confirm, dropped_in};
use crate::args::Global;
use crate::exit::Exit;
use crate::output;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The plugin's name
    name: String,
    /// Do not ask at a terminal
    #[arg(long, short)]
    yes: bool,
}

pub(super) async fn run(Args { name, yes }: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let sandbox = workspace.sandbox()?;
    let survey = Survey::take(&workspace, &sandbox).await?;
    let found = dropped_in(&survey, &name)?;
    // The survey has a server's tools from the lock.
    let listed = match found.place {
        Place::Server => Some(found.place.describe(&name, &sandbox, &workspace).await?),
        _ => None,
    };
    let described = listed
        .as_ref()
        .or(found.described())
        .with_context(|| found.trouble().unwrap_or_default())?;
    let mut report = PluginReport::new(&name, described, found.pin.as_ref(), &workspace.config);
    if !global.json {
        output::print(&report.to_string());
    }

    if report.status == PluginStatus::Pinned {
        if listed.is_some() {
            // Its tools may have changed and changed back, and are then still withheld.
            install::pin(&workspace, &workspace.exclusive()?, &name, described.pin(&name))?;
        }
        output::note(&format!("`{name}` is accepted as it is."));
    } else {
        install::check_signer(&workspace, &name, found.pin.as_ref(), None)?;
        if !yes && confirm(global, &format!("\nAccept this version of `{name}`?")) == Some(false) {
            bail!("`{name}` was not accepted, and its tools stay withheld");
        }
        // The pin is of the bytes that were shown, whatever has become of the file since.
        install::pin(&workspace, &workspace.exclusive()?, &name, described.pin(&name))?;
        install::settle(&workspace, &sandbox, &name).await?;
        report.status = PluginStatus::Pinned;
        output::note(&format!("Accepted `{name}`."));
    }
    if global.json {
        output::print_json(&report);
    }
    Ok(Exit::Done)
}
