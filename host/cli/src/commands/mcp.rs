//! `paddock mcp`

use anyhow::{Result, bail};
use tokio_util::sync::CancellationToken;

use crate::args::Global;
use crate::exit::Exit;
use crate::harness::Harness;
use crate::terminal_run::on_signals;
use crate::text::inert_line;
use crate::view::counted;
use crate::{mcp, output};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) async fn run(Args {}: Args, global: &Global) -> Result<Exit> {
    let harness = Harness::open(global).await?;
    // A client chooses the folder that its servers start in, which may not be the one meant.
    let (tools, root) = (harness.catalog().tools.len(), harness.workspace().root.display());
    let greeting = format!("Serving {} of {root} over MCP on stdio.", counted(tools, "tool"));
    output::note(&inert_line(&greeting));

    let closing = CancellationToken::new();
    let interrupted = on_signals(&closing)?;
    tokio::select! {
        served = mcp::serve(harness, closing.clone()) => served.map(|()| Exit::Done),
        () = interrupted => bail!("interrupted; `paddock runs list` shows what was under way"),
    }
}
