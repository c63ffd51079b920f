//! `paddock plugin login`

use std::env;
use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};

use anyhow::{Result, anyhow};
use paddock_harness::catalog::Survey;
use paddock_harness::error::usage;
use paddock_harness::mcp::Server;
use paddock_harness::view::plugin::PluginReport;
use serde_json::json;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The server's name
    name: String,
    /// Only print the address, and open no browser
    #[arg(long)]
    no_browser: bool,
}

pub(super) async fn run(Args { name, no_browser }: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let Server::Remote(server) = Server::new(&workspace, &name)? else {
        return Err(usage(format!("`{name}` is a local server; give it its key under `secrets`")));
    };
    let login = server.login(&workspace).await?;
    output::note(&format!(
        "To sign in to `{name}`, open this in a browser on this machine:\n\n  {}\n",
        login.url()
    ));
    if !no_browser {
        open(login.url().as_str());
    }
    login.finish().await.map_err(|why| anyhow!("cannot sign in to `{name}`: {why}"))?;

    let sandbox = workspace.sandbox()?;
    let is_new = Survey::take_pinned(&workspace, &sandbox).await?.plugin(&name).is_none();
    if is_new && let Some(found) = Survey::take(&workspace, &sandbox).await?.plugin(&name) {
        found.trouble().iter().for_each(|trouble| output::warn(trouble));
        if let Some(described) = found.described().filter(|_| !global.json) {
            output::print(
                &PluginReport::new(&name, described, found.pin.as_ref(), &workspace.config)
                    .to_string(),
            );
        }
    }
    match global.json {
        true => output::print_json(&json!({ "name": name, "signed_in": true })),
        false => output::print(&format!("Signed in to `{name}`.")),
    }
    Ok(Exit::Done)
}

/// The address is on the screen too, so a failure needs no message.
fn open(url: &str) {
    let browser =
        env::var_os("BROWSER").or_else(|| io::stderr().is_terminal().then(|| OPENER.into()));
    if let Some(browser) = browser {
        let _ = Command::new(browser)
            .arg(url)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
    }
}
