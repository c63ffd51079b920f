//! `paddock runs undo`

use anyhow::{Result, anyhow, bail};
use paddock_agent::run::{Call, Event, Run};
use paddock_agent::{Store, StoreError, amend};
use paddock_sandbox::files::{ChangeSet, CommitError, Tree};
use serde_json::json;

use crate::args::Global;
use crate::exit::Exit;
use crate::harness::open_store;
use crate::output;
use crate::route::load_root;
use crate::store::Database;
use crate::text::inert_line;
use crate::view::{counted, tree};
use crate::workspace::Workspace;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The run's id, the start of it, or `last`
    run: String,
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = Workspace::open(global.config.as_deref())?;
    let (store, journal) = (open_store(&workspace).await?, workspace.journal()?);
    let run = load_root(&store, &args.run).await?;
    if store.is_live(&run.id).await? {
        bail!(StoreError::Conflict);
    }
    if run.tree().flat_map(Run::unfinished_calls).any(|call| call.landing) {
        bail!("run {0} was interrupted while it wrote; `paddock resume {0}` first", run.id);
    }

    let mut calls = tree::calls(&run);
    calls.retain(|(_, call)| call.landed().is_some() && !call.undone);
    calls.reverse();
    let inverses = inverses(&workspace, &store, &calls).await?;
    if let Some((owner, latest)) = calls.first() {
        let receipt = format!("{}-undo-{}", owner.id, latest.id);
        let steps: Vec<_> = inverses.iter().map(|(tree, changes)| (tree, changes)).collect();
        journal.commit(&receipt, &steps).map_err(|error| match error {
            CommitError::Conflict { path } => anyhow!(
                "{path} has changed since the run, so nothing was undone; undo the later work first"
            ),
            error => error.into(),
        })?;
        // The run that names the receipt comes last, so that a second try finds the same one.
        for part in run.tree().filter(|part| part.id != owner.id).chain([*owner]) {
            let own = calls.iter().filter(|(of, _)| of.id == part.id);
            let ids: Vec<_> = own.map(|(_, call)| call.id).collect();
            if !ids.is_empty() {
                amend(&store, &part.id, |_| anyhow::Ok(Event::Undone(ids.clone()))).await?;
            }
        }
        journal.forget(&receipt)?;
    }
    report(&run, &inverses, global.json);
    Ok(Exit::Done)
}

/// What takes back each of `calls`, with the tree that it wrote to.
async fn inverses(
    workspace: &Workspace,
    store: &Database,
    calls: &[(&Run, &Call)],
) -> Result<Vec<(Tree, ChangeSet)>> {
    let tree = workspace.tree()?;
    let mut inverses = Vec::new();
    for (run, staged, beginning) in
        calls.iter().filter_map(|(run, call)| Some((run, call.landed()?, call.beginning.as_ref()?)))
    {
        let changes = ChangeSet::from_bytes(&store.blob(&run.id, &staged.blob).await?)?;
        inverses
            .push((tree.with_state(workspace.state_folder(&beginning.plugin)), changes.inverse()));
    }
    Ok(inverses)
}

fn report(run: &Run, inverses: &[(Tree, ChangeSet)], json: bool) {
    let changes = inverses.iter().flat_map(|(_, changes)| changes.changes());
    let paths: std::collections::BTreeSet<_> = changes.map(|change| change.path).collect();
    if json {
        output::print_json(&json!({ "run_id": run.id, "restored": paths }));
    } else if paths.is_empty() {
        output::print("nothing to undo");
    } else {
        paths
            .iter()
            .for_each(|path| output::print(&format!("restored {}", inert_line(path.as_str()))));
    }
    let sent = run.tree().flat_map(|run| &run.calls).flat_map(Call::effects).count();
    if sent > 0 {
        output::warn(&format!(
            "the run also sent {}, which cannot be taken back",
            counted(sent, "request")
        ));
    }
}
