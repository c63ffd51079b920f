//! `paddock search`

use std::collections::HashSet;
use std::io;

use anyhow::{Context, Result};
use clap::builder::RangedU64ValueParser;
use console::style;
use paddock_agent::knowledge::Passage;
use paddock_harness::config::RagConfig;
use paddock_harness::index::Index;
use paddock_harness::text::{inert_block, inert_json, inert_line};

use crate::args::Global;
use crate::exit::Exit;
use crate::output;

/// The options of `search`.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// What to look for, in plain words
    #[arg(required_unless_present = "stdin")]
    query: Vec<String>,
    /// How many passages to show [default: context.rag.top_k]
    #[arg(long, short = 'n', alias = "top-k", value_name = "N", value_parser = limits())]
    limit: Option<usize>,
    /// Read one query a line, and answer each with one line of JSON
    #[arg(long, conflicts_with_all = ["query", "json"])]
    stdin: bool,
}

fn limits() -> RangedU64ValueParser<usize> {
    (1..=RagConfig::MAX_PASSAGES as u64).into()
}

/// Brings the index up to date, and searches it.
pub(crate) async fn run(Args { query, limit, stdin }: Args, global: &Global) -> Result<Exit> {
    let (workspace, index) = super::index::open(global).await?;
    super::index::warn(&index.refresh().await?);
    let top_k = Some(workspace.config.context.rag.top_k).filter(|&top_k| top_k > 0);
    let limit = limit.or(top_k).unwrap_or(RagConfig::default().top_k);
    let mut searcher = Searcher { index, limit, warned: HashSet::new() };
    if stdin {
        let mut line = String::new();
        while io::stdin().read_line(&mut line).context("cannot read the queries")? > 0 {
            let passages = searcher.find(&std::mem::take(&mut line)).await?;
            output::print(&inert_json(&serde_json::to_string(&passages)?));
        }
        return Ok(Exit::Done);
    }
    let passages = searcher.find(&query.join(" ")).await?;
    if global.json {
        output::print_json(&passages);
    } else if passages.is_empty() {
        output::note("Nothing matches.");
    } else {
        output::print(&passages.iter().map(as_text).collect::<Vec<_>>().join("\n\n"));
    }
    Ok(Exit::Done)
}

struct Searcher {
    index: Index,
    limit: usize,
    warned: HashSet<String>,
}

impl Searcher {
    async fn find(&mut self, query: &str) -> Result<Vec<Passage>> {
        let found = self.index.search(query.trim(), self.limit, &|_| true).await?;
        if let Some(notice) = found.notice.filter(|notice| self.warned.insert(notice.clone())) {
            output::warn(&notice);
        }
        Ok(found.passages)
    }
}

fn as_text(Passage { path, heading, text, .. }: &Passage) -> String {
    let place = format!("{path}  {heading}");
    format!("{}\n{}", style(inert_line(place.trim_end())).bold(), inert_block(text, 4).trim_end())
}
