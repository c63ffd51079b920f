//! `paddock plugin add --mcp`

use std::path::Path;

use anyhow::{Context, Result, bail};
use paddock_harness::catalog::Survey;
use paddock_harness::error::usage;
use paddock_harness::install::{self, Candidate, Listed, Offer};
use paddock_harness::mcp::Unlisted;
use paddock_harness::text::{counted, inert, inert_line};
use paddock_harness::view::plugin::{PluginReport, PluginStatus};
use serde::Serialize;
use serde_json::{Value, json};

use super::confirm;
use crate::args::Global;
use crate::exit::Exit;
use crate::output;

pub(super) struct Adding<'a> {
    pub global: &'a Global,
    pub grant: bool,
    pub replace: bool,
}

#[derive(Serialize)]
struct Added<'a> {
    name: &'a str,
    /// `None` if it has not listed its tools.
    report: Option<PluginReport<'a>>,
    problem: Option<String>,
    offer: &'a Offer,
    granted: bool,
}

impl Adding<'_> {
    pub(super) async fn run(
        &self,
        source: &str,
        url: Option<String>,
        command: &[String],
    ) -> Result<Exit> {
        let listed = match (url, command) {
            (Some(url), _) => Listed::at(source, &url),
            (None, [_, ..]) => Listed::started_by(source, command),
            (None, []) if Path::new(source).exists() => {
                return self.import(Path::new(source)).await;
            }
            (None, []) => {
                return Err(usage(format!(
                    "there is no file {source}; to add one server, give `NAME URL` or `NAME -- COMMAND…`"
                )));
            }
        };
        let added =
            self.add(&listed, false).await.with_context(|| format!("cannot add `{source}`"))?;
        if self.global.json {
            output::print_json(&added);
        }
        Ok(Exit::Done)
    }

    /// A server that cannot be added does not hold up the others.
    async fn import(&self, file: &Path) -> Result<Exit> {
        let (servers, mut results, mut count) = (install::read_servers(file)?, Vec::new(), 0);
        for listed in &servers {
            let added = self.add(listed, true).await.inspect(|_| count += 1);
            results.push(added.unwrap_or_else(|error| {
                output::warn(&format!("`{}` is not added: {error:#}", listed.name));
                json!({ "name": listed.name, "error": format!("{error:#}") })
            }));
        }
        match self.global.json {
            true => output::print_json(&results),
            false => {
                output::print(&format!("Imported {count} of {}.", counted(servers.len(), "server")))
            }
        }
        Ok(if count > 0 { Exit::Done } else { Exit::Failed })
    }

    /// An imported server is known to work elsewhere, so it is added even if it does not answer yet.
    async fn add(&self, listed: &Listed, is_imported: bool) -> Result<Value> {
        let workspace = self.global.workspace()?;
        let sandbox = workspace.sandbox()?;
        let mut candidate = Candidate::new(&workspace, listed, self.replace)?;
        let survey = Survey::take_pinned(&workspace, &sandbox).await?;
        let granted = candidate.is_remote().then(|| self.grants(&candidate));
        let listing = match candidate.list(&workspace, &survey, granted == Some(true)).await? {
            Err(Unlisted::Failed(why)) if !is_imported => bail!(why),
            listing => listing,
        };
        let Candidate { name, offer, .. } = &candidate;
        let (described, bare) = (listing.as_ref().ok(), candidate.added_to(&workspace, false)?);
        if let Some(described) = described.filter(|_| !self.global.json) {
            let old = survey.plugin(name).and_then(|found| found.pin.as_ref());
            output::print(&PluginReport::new(name, described, old, &bare.config).to_string());
        }
        let granted = granted.unwrap_or_else(|| self.grants(&candidate));
        candidate.save(&workspace, granted, described)?;

        let workspace = self.global.workspace()?;
        let report = described.map(|described| {
            let mut report = PluginReport::new(name, described, None, &workspace.config);
            if candidate.pins(granted) {
                report.status = PluginStatus::Pinned;
            }
            report
        });
        let problem = listing.as_ref().err().map(ToString::to_string);
        let added = Added { name, report, problem, offer, granted };
        if !self.global.json {
            output::print(&inert(&summary(&added, &candidate, &workspace.document.name)));
        }
        Ok(json!(added))
    }

    fn grants(&self, Candidate { name, offer, .. }: &Candidate) -> bool {
        let question = format!("\n{}\n\nAdd these grants to the config?", offer.yaml(name));
        !offer.is_empty() && (self.grant || confirm(self.global, &question) == Some(true))
    }
}

fn summary(
    Added { name, problem, offer, granted, .. }: &Added<'_>,
    candidate: &Candidate,
    config: &str,
) -> String {
    let grants = match (offer.is_empty(), granted) {
        (true, _) => None,
        (false, true) => Some(format!("With these grants:\n\n{}", offer.yaml(name))),
        (false, false) => Some(format!(
            "These were not granted. Run this again with --replace --grant, or add them yourself:\n\n{}",
            offer.yaml(name)
        )),
    };
    let parts = [
        Some(format!("Added `{name}` to {config}:\n\n{}", candidate.yaml())),
        grants,
        (!offer.by_hand.is_empty())
            .then(|| format!("Left for you to do:\n  {}", offer.by_hand.join("\n  "))),
        problem.as_ref().map(|it| format!("It has not listed its tools yet: {}", inert_line(it))),
    ];
    parts.into_iter().flatten().map(|part| format!("\n{part}\n")).collect()
}
