//! `paddock mcp`

use std::sync::Arc;

use anyhow::{Result, bail};
use paddock_agent::Observer;
use paddock_harness::text::{counted, inert_line};
use paddock_server::mcp;
use tokio_util::sync::CancellationToken;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;
use crate::terminal_run::on_signals;
use crate::view::progress::Progress;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) async fn run(Args {}: Args, global: &Global) -> Result<Exit> {
    let harness = global.harness().await?;
    // A client chooses the folder that its servers start in, which may not be the one meant.
    let (tools, root) = (harness.catalog().tools.len(), harness.workspace().root.display());
    let greeting = format!("Serving {} of {root} over MCP on stdio.", counted(tools, "tool"));
    output::note(&inert_line(&greeting));

    let progress = Progress::new(false);
    let observer: Observer = Arc::new(move |run, event| progress.show(run, event));
    let closing = CancellationToken::new();
    let interrupted = on_signals(&closing)?;
    tokio::select! {
        served = mcp::serve(harness, observer, closing.clone()) => served.map(|()| Exit::Done),
        () = interrupted => bail!("interrupted; `paddock runs list` shows what was under way"),
    }
}
