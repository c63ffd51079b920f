//! `paddock runs trust`

use std::collections::BTreeMap;

use anyhow::Result;
use paddock_harness::text::{counted, inert_line};
use paddock_store::FileMark;
use serde_json::json;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The run's id, the start of it, or `last` [default: list the runs whose files are untrusted]
    run: Option<String>,
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let (runs, store) = (global.runs().await?, global.workspace()?.open_store().await?);
    let marks = store.all_file_marks().await?;
    let Some(name) = args.run else { return Ok(list(&marks, global.json)) };
    // A run's marks outlast it, so its whole id works after it was pruned.
    let id = match marks.iter().any(|mark| mark.run_id == name) {
        true => name,
        false => runs.load(&runs.find_changes(&name).await?).await?.root().to_owned(),
    };
    let trusted = store.unmark_files(&id).await?;
    if global.json {
        output::print_json(&json!({ "run_id": id, "trusted": trusted }));
    } else if trusted.is_empty() {
        output::note(&format!("Run {id} has left no untrusted file."));
    } else {
        output::note(&format!(
            "What run {id} wrote to {} is now trusted.",
            counted(trusted.len(), "path")
        ));
    }
    Ok(Exit::Done)
}

fn list(marks: &[FileMark], json: bool) -> Exit {
    let mut by_run = BTreeMap::<_, (_, Vec<_>)>::new();
    for FileMark { run_id, cause, path, .. } in marks {
        by_run.entry(run_id).or_insert((cause, Vec::new())).1.push(path);
    }
    if json {
        let row = |(id, (cause, paths))| json!({ "run_id": id, "cause": cause, "paths": paths });
        output::print_json(&Vec::from_iter(by_run.into_iter().map(row)));
        return Exit::Done;
    }
    for (id, (cause, paths)) in &by_run {
        output::print(&inert_line(&format!("Run {id}, which had {cause}, wrote:")));
        paths.iter().for_each(|path| output::print(&format!("  {}", inert_line(path))));
    }
    output::note(match by_run.is_empty() {
        true => "No file is untrusted.",
        false => "Read `paddock runs diff RUN`, and then approve it with `paddock runs trust RUN`.",
    });
    Exit::Done
}
