//! `paddock plugin add`

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use paddock_harness::catalog::{Described, check_name, standard};
use paddock_harness::disk;
use paddock_harness::error::usage;
use paddock_harness::install::{self, Location, Offer};
use paddock_harness::lock::{Lock, Pin, Signer};
use paddock_harness::view::plugin::{PluginReport, PluginStatus};
use paddock_harness::workspace::Workspace;
use paddock_sandbox::runtime::Source;
use serde::Serialize;

use super::{add_server, confirm};
use crate::args::Global;
use crate::exit::Exit;
use crate::output;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A path, an https:// URL, or an OCI reference such as oci://ghcr.io/OWNER/NAME:TAG
    ///
    /// With --mcp: a name for the server, or a file with `mcpServers` to import.
    source: String,
    /// With --mcp: the URL of a remote server
    #[arg(requires = "mcp")]
    url: Option<String>,
    /// With --mcp: the command that starts a local server
    #[arg(last = true, requires = "mcp", conflicts_with = "url")]
    command: Vec<String>,
    /// Add an MCP server: `NAME URL`, `NAME -- COMMAND…`, or all those in `FILE`
    #[arg(long, conflicts_with_all = ["digest", "name", "key", "signature"])]
    mcp: bool,
    /// The SHA-256 that the .wasm file must have
    #[arg(long, value_name = "SHA256", value_parser = digest)]
    digest: Option<String>,
    /// The cosign public key that must have signed it, and every later version
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// The path or URL of what `cosign sign-blob` wrote [default: the source with .sigstore.json, .bundle or .sig added]
    #[arg(long, value_name = "SOURCE")]
    signature: Option<String>,
    /// What to call it [default: the last part of the source]
    #[arg(long)]
    name: Option<String>,
    /// Grant the files, hosts and state that it wants, without asking
    #[arg(long)]
    grant: bool,
    /// Take the place, and the grants, of a plugin of the same name
    #[arg(long)]
    replace: bool,
}

#[derive(Serialize)]
struct Added<'a> {
    #[serde(flatten)]
    report: PluginReport<'a>,
    offer: Offer,
    granted: bool,
}

fn digest(text: &str) -> Result<String, &'static str> {
    let hex = text.strip_prefix("sha256:").unwrap_or(text);
    let valid = hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
    valid.then(|| hex.to_ascii_lowercase()).ok_or("expected 64 hex digits, as sha256sum prints")
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Exit> {
    if args.mcp {
        let Args { source, url, command, grant, replace, .. } = args;
        return add_server::Adding { global, grant, replace }.run(&source, url, &command).await;
    }
    let workspace = global.workspace()?;
    let sandbox = workspace.sandbox()?;
    if standard(&args.source).is_some() && args.name.is_none() {
        let name = &args.source;
        return Err(usage(format!(
            "`{name}` comes with Paddock; to turn it on, list it under `plugins` in the config"
        )));
    }
    let location = Location::parse(&args.source)?;
    let name = args.name.clone().unwrap_or_else(|| location.name());
    check_name(&name).map_err(|why| usage(format!("{why}; pick another with --name")))?;

    let (source, signer) = fetch(&args, &location, &name, &workspace).await?;
    if let Some(expected) = &args.digest {
        let found = source.digest();
        ensure!(
            found == expected,
            "the digest is sha256:{found}, not {expected}; nothing was added"
        );
    }
    let old = predecessor(&workspace, &name, &source, args.replace)?;
    install::check_signer(&workspace, &name, old.as_ref(), signer.as_ref())?;
    let described = Described::of(&name, &source, &sandbox, &workspace).await;
    let described = described.with_context(|| format!("cannot add `{name}`"))?;
    let mut pin = described.pin(&name);
    (pin.source, pin.signer) = (location.public_form(), signer.clone());
    let report_in = |workspace: &Workspace| {
        let mut report = PluginReport::new(&name, &described, old.as_ref(), &workspace.config);
        report.signer = signer.as_ref().map(Signer::to_string);
        report
    };
    let offer = Offer::new(&described.manifest.wants, workspace.config.plugin(&name));
    if !global.json {
        output::print(&report_in(&workspace).to_string());
    }
    let granted = !offer.is_empty() && (args.grant || ask(global, &offer, &name));
    let edited = granted.then(|| offer.applied_to(&workspace.document, &name)).transpose();
    let edited =
        edited.context("nothing was added; do it without granting, and paste the grants")?;

    let exclusive = workspace.exclusive()?;
    predecessor(&workspace, &name, &source, args.replace)?;
    install::place(&workspace, &exclusive, &name, &source, pin)?;
    edited.map(|edited| install::save_config(&workspace, &exclusive, &edited)).transpose()?;
    drop(exclusive);

    let workspace = global.workspace()?;
    install::settle(&workspace, &sandbox, &name).await?;
    let mut report = report_in(&workspace);
    report.status = PluginStatus::Pinned;
    conclude(&Added { report, offer, granted }, &name, &workspace, global);
    Ok(Exit::Done)
}

/// The file, and who has signed it. An update needs no `--key`, since the lock has it.
async fn fetch(
    args: &Args,
    location: &Location,
    name: &str,
    workspace: &Workspace,
) -> Result<(Source, Option<Signer>)> {
    let pinned = Lock::read(workspace)?.pins.remove(name).and_then(|pin| pin.signer);
    let signer = args.key.as_deref().map(Signer::read).transpose()?.or(pinned);
    let signature = args.signature.as_deref().map(Location::parse).transpose()?;
    let reporter = &**workspace.reporter();
    let source = match (&signer, signature) {
        (Some(signer), signature) => {
            location.fetch_signed(reporter, signer, signature.as_ref()).await?
        }
        (None, Some(_)) => {
            return Err(usage("--signature needs the author's public key; pass --key FILE"));
        }
        (None, None) => location.fetch(reporter).await?,
    };
    Ok((source, signer))
}

/// The pin that `source` would take over, once it is clear that it may.
fn predecessor(
    workspace: &Workspace,
    name: &str,
    source: &Source,
    replace: bool,
) -> Result<Option<Pin>> {
    let pin = Lock::read(workspace)?.pins.remove(name);
    let path = workspace.plugin_path(name);
    let same_file = disk::is_absent(&path)
        || Source::read(&path).is_ok_and(|old| old.digest() == source.digest());
    let same_pin = pin.as_ref().is_none_or(|pin| pin.sha256 == source.digest());
    if !(replace || same_file && same_pin) {
        bail!(
            "another plugin is called `{name}`; pass --replace to upgrade it, or --name to keep both"
        );
    }
    Ok(pin)
}

fn ask(global: &Global, offer: &Offer, name: &str) -> bool {
    confirm(global, &format!("\n{}\n\nAdd these grants to the config?", offer.yaml(name)))
        == Some(true)
}

fn conclude(added: &Added<'_>, name: &str, workspace: &Workspace, global: &Global) {
    if global.json {
        return output::print_json(added);
    }
    let Added { offer, granted, .. } = added;
    let (config, yaml) = (&workspace.document.name, offer.yaml(name));
    output::print(&match (offer.is_empty(), granted) {
        (true, _) => format!("\nAdded `{name}`."),
        (false, true) => format!("\nAdded `{name}`, with these grants in {config}:\n\n{yaml}"),
        (false, false) => format!(
            "\nAdded `{name}`, and granted nothing. For what it wants, \
             run this again with --grant, or put this in {config}:\n\n{yaml}"
        ),
    });
    if !offer.by_hand.is_empty() {
        output::print(&format!("\nLeft for you to decide:\n  {}", offer.by_hand.join("\n  ")));
    }
}
