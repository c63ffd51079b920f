//! `paddock serve`

use std::net::{Ipv4Addr, SocketAddr};

use anyhow::{Result, bail};
use console::style;
use paddock_harness::Harness;
use paddock_harness::text::{counted, inert_line};
use paddock_server::tokens::{self, FirstTokens};
use paddock_server::{Adoption, Server};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;
use crate::terminal_run::on_signals;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The address and port, in place of `serve.listen` [default: 127.0.0.1:8420]
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// Go on with runs that were started under plugins or a policy that no worker has any more
    #[arg(long)]
    adopt: bool,
}

pub(crate) async fn run(Args { listen, adopt }: Args, global: &Global) -> Result<Exit> {
    let harness = global.harness().await?;
    let address = listen.unwrap_or_else(|| harness.workspace().config.serve.listen.clone());
    let adoption = if adopt { Adoption::All } else { Adoption::Own };
    let draining = CancellationToken::new();
    let interrupted = on_signals(&draining)?;
    let server = Server::bind(harness.clone(), &address, adoption, draining.clone()).await?;
    // Only now, so that a start that fails does not use up the one showing of the secrets.
    let first = tokens::create_first(harness.store()).await?;
    greet(harness, server.address()?, first.as_ref(), global.json);
    tokio::select! {
        served = server.run() => served.map(|()| Exit::Done),
        () = interrupted => bail!("interrupted; what was under way goes on at the next start"),
    }
}

fn greet(harness: Harness, address: SocketAddr, first: Option<&FirstTokens>, json: bool) {
    let mut reachable = address;
    if address.ip().is_unspecified() {
        reachable.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let url = format!("http://{reachable}");
    let (tools, root) = (harness.catalog().tools.len(), harness.workspace().root.display());
    output::note(&inert_line(&format!("Serving {} of {root} at {url}", counted(tools, "tool"))));
    if !address.ip().is_loopback() {
        output::warn(&format!(
            "other machines can reach {address}, and tokens travel in the clear; \
             put a proxy with TLS in front, and its name in `serve.hosts`"
        ));
    }
    match first {
        // One line, since a script cannot wait for the end of the output.
        _ if json => output::print(&json!({ "url": url, "tokens": first }).to_string()),
        Some(first) => output::print(&welcome(&url, first)),
        None => output::note("For a new token: paddock tokens create NAME --role run|approve|read"),
    }
}

fn welcome(url: &str, FirstTokens { approve, run }: &FirstTokens) -> String {
    let link = style(format!("{url}/#token={approve}")).bold();
    format!(
        r#"
Open the inbox, to see runs and approve what they ask:

  {link}

Start a run from another terminal:

  curl '{url}/v1/runs?wait=60' \
    -H 'Authorization: Bearer {run}' \
    -H 'Content-Type: application/json' -d '{{"task": "What can you do?"}}'

These two tokens are shown only now. `paddock tokens` makes more and revokes them."#
    )
}
