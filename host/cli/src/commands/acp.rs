//! `paddock acp`

use std::sync::Arc;

use anyhow::{Result, bail};
use paddock_harness::workspace::ConfigPath;
use paddock_server::acp;
use tokio_util::sync::CancellationToken;

use crate::args::Global;
use crate::exit::Exit;
use crate::terminal_run::on_signals;

pub(crate) async fn run(global: &Global) -> Result<Exit> {
    let global = global.clone();
    let open: acp::Open = Arc::new(move |folder| {
        let global = global.clone();
        Box::pin(async move { global.harness_or(ConfigPath::NearestTo(folder)).await })
    });
    let closing = CancellationToken::new();
    let interrupted = on_signals(&closing)?;
    tokio::select! {
        served = acp::serve(open, closing.clone()) => served.map(|()| Exit::Done),
        () = interrupted => bail!("interrupted; `paddock runs list` shows what was under way"),
    }
}
