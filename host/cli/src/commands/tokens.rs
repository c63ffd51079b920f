//! `paddock tokens`

use anyhow::Result;
use paddock_harness::config::did_you_mean;
use paddock_harness::error::usage;
use paddock_harness::workspace::Workspace;
use paddock_server::tokens;
use paddock_store::{Database, Role, Token};
use serde_json::json;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Make a token, and show it this once
    Create {
        /// Whose it is; the record of each run and answer will say so
        name: String,
        /// What it may do
        #[arg(long)]
        role: RoleArg,
    },
    /// List the tokens, without their secrets
    List,
    /// Make a token stop working, on every worker
    Revoke { name: String },
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum RoleArg {
    /// Start runs, and see and cancel its own
    Run,
    /// See everything, and answer what waits
    Approve,
    /// See everything
    Read,
}

impl From<RoleArg> for Role {
    fn from(role: RoleArg) -> Self {
        match role {
            RoleArg::Run => Self::Run,
            RoleArg::Approve => Self::Approve,
            RoleArg::Read => Self::Read,
        }
    }
}

pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let store = workspace.open_store().await?;
    match args.command {
        Command::Create { name, role } => {
            create(&workspace, &store, &name, role.into(), global.json).await
        }
        Command::List => list(&store, global.json).await,
        Command::Revoke { name } => revoke(&store, &name, global.json).await,
    }
    .map(|()| Exit::Done)
}

async fn create(
    workspace: &Workspace,
    store: &Database,
    name: &str,
    role: Role,
    json: bool,
) -> Result<()> {
    let token = tokens::create(store, name, role).await?;
    if json {
        output::print_json(&json!({ "name": name, "role": role, "token": token }));
        return Ok(());
    }
    output::print(&token);
    output::note("It is shown only now.");
    if role != Role::Run {
        let address = &workspace.config.serve.listen;
        output::note(&format!("To open the page with it: http://{address}/#token=TOKEN"));
    }
    Ok(())
}

async fn list(store: &Database, json: bool) -> Result<()> {
    let tokens = store.tokens().await?;
    if json {
        output::print_json(&tokens);
    } else if tokens.is_empty() {
        output::note("No tokens. The first `paddock serve` makes two.");
    } else {
        let width = tokens.iter().map(|it| it.name.chars().count()).fold(4, usize::max);
        output::print(&format!("{:width$}  {:7}  {:20}  REVOKED", "NAME", "ROLE", "CREATED"));
        for Token { name, role, created, revoked } in tokens {
            let revoked = revoked.map(|at| format!("{at:.0}")).unwrap_or_default();
            let line = format!("{name:width$}  {:7}  {created:.0}  {revoked}", role.to_string());
            output::print(line.trim_end());
        }
    }
    Ok(())
}

async fn revoke(store: &Database, name: &str, json: bool) -> Result<()> {
    if !store.revoke_token(name).await? {
        let tokens = store.tokens().await?;
        let live = tokens.iter().filter(|it| it.revoked.is_none()).map(|it| it.name.as_str());
        let hint = did_you_mean(name, live);
        let hint = hint.as_deref().unwrap_or("see `paddock tokens list`");
        return Err(usage(format!("there is no live token `{name}`; {hint}")));
    }
    if json {
        output::print_json(&json!({ "name": name, "status": "revoked" }));
    } else {
        output::print(&format!("revoked {name}"));
    }
    Ok(())
}
