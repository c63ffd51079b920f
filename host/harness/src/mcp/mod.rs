//! The MCP servers that a config names: how each is reached, and whether its tools have changed.

mod changes;
mod idle;
mod installation;
mod local;
mod remote;

use anyhow::Result;
use futures::future::{BoxFuture, FutureExt, TryFutureExt};
use paddock_sandbox::runtime::Manifest;

pub(crate) use self::changes::Changes;
pub(crate) use self::installation::{Installation, find_program};
pub(crate) use self::local::LocalServer;
pub use self::remote::RemoteServer;
use crate::error::usage;
use crate::workspace::Workspace;

/// One entry under `plugins` that has `mcp`. Making one starts nothing.
pub enum Server {
    /// A confined program.
    Local(Box<LocalServer>),
    /// A server on the network.
    Remote(Box<RemoteServer>),
}

/// Why a server has not listed its tools. The message holds the cure.
#[derive(Debug, thiserror::Error)]
pub enum Unlisted {
    /// Its entry may well be right, but the user has to sign in or set a variable.
    #[error("{0}")]
    Credentials(String),
    /// It could not be started or reached, or it broke the protocol.
    #[error("{0}")]
    Failed(String),
}

impl Server {
    /// The server that the config of `workspace` calls `name`.
    pub fn new(workspace: &Workspace, name: &str) -> Result<Self> {
        let Some(config) = &workspace.config.plugin(name).mcp else {
            return Err(usage(format!("`{name}` is no MCP server; see `paddock plugin list`")));
        };
        Ok(match &config.url {
            Some(url) => Self::Remote(RemoteServer::new(workspace, name, url)?.into()),
            None => Self::Local(LocalServer::new(workspace, name, config)?.into()),
        })
    }

    /// Asks it for its tools. A local one has no network meanwhile, and its writes are dropped.
    ///
    /// Boxed, or the futures that await it would nest past the compiler's limit, an embedder's too.
    pub fn tools(&self) -> BoxFuture<'_, Result<Manifest, Unlisted>> {
        match self {
            Self::Local(server) => server.tools().map_err(Unlisted::Failed).boxed(),
            Self::Remote(server) => Box::pin(async {
                let (connection, manifest) = server.connect(None).await?;
                connection.close().await;
                Ok(manifest)
            }),
        }
    }
}
