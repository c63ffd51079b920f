//! The versions in use, side by side.

use anyhow::Result;
use serde::Serialize;

use super::{Release, Rollout, short, working_version};
use crate::harness::Harness;
use crate::store::Tally;
use crate::text::inert_line;
use crate::view::figure;

/// How many versions the overview goes back.
const OVERVIEW: usize = 20;

/// One version, and how its runs went.
#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = Release)]
pub(crate) struct Standing {
    /// `active`, `working` (files, while no release is active), `canary` or `previous`.
    role: Option<&'static str>,
    hash: String,
    name: Option<String>,
    /// Its share of new sessions.
    percent: u8,
    #[serde(flatten)]
    tally: Tally,
    /// The share of its ended runs that finished.
    completion: Option<f64>,
    tokens_per_completed: Option<f64>,
    cost_per_completed: Option<f64>,
    /// Damage, or tools that have changed.
    pub warning: Option<String>,
}

/// What most sessions get, the canary, and the release before the active one.
pub(crate) async fn standings(harness: &Harness) -> Result<Vec<Standing>> {
    let rollout = Rollout::read(harness.workspace())?;
    let rest = 100_u8.saturating_sub(rollout.canary.as_ref().map_or(0, |canary| canary.percent));
    let mut versions = vec![match rollout.active() {
        Some(hash) => ("active", hash.to_owned(), rest),
        None => ("working", working_version(harness.catalog())?, rest),
    }];
    versions.extend(rollout.canary.iter().map(|it| ("canary", it.hash.clone(), it.percent)));
    versions.extend(rollout.promoted.iter().nth_back(1).map(|hash| ("previous", hash.clone(), 0)));

    let mut standings = Vec::new();
    for (role, hash, percent) in versions {
        let tally = harness.store().tally(&hash).await?;
        let warning =
            rollout.listed(&hash).and_then(|_| match Release::open(harness.workspace(), &hash) {
                Ok(release) => release.drift(harness.catalog()),
                Err(error) => Some(format!("{error:#}")),
            });
        standings.push(Standing {
            role: Some(role),
            percent,
            warning,
            ..Standing::new(hash, tally, &rollout)
        });
    }
    Ok(standings)
}

/// The [`standings`], and then the other versions that were used last.
pub(crate) async fn overview(harness: &Harness) -> Result<Vec<Standing>> {
    let (mut standings, rollout) = (standings(harness).await?, Rollout::read(harness.workspace())?);
    for (hash, tally) in harness.store().latest_tallies(OVERVIEW).await? {
        if standings.iter().all(|standing| standing.hash != hash) {
            standings.push(Standing::new(hash, tally, &rollout));
        }
    }
    Ok(standings)
}

impl Standing {
    /// That of a version which is not in use.
    fn new(hash: String, tally: Tally, rollout: &Rollout) -> Self {
        let ratio = |part: f64, whole: u32| (whole > 0).then(|| part / f64::from(whole));
        Self {
            role: None,
            percent: 0,
            name: rollout.listed(&hash).and_then(|release| release.name.clone()),
            completion: ratio(tally.finished.into(), tally.finished + tally.failed + tally.limited),
            tokens_per_completed: ratio(tally.tokens, tally.finished),
            cost_per_completed: tally.cost.and_then(|cost| ratio(cost, tally.finished)),
            warning: None,
            tally,
            hash,
        }
    }
}

/// `standings` for people.
pub(crate) fn table(standings: &[Standing]) -> String {
    let row = |standing: &Standing| {
        let Tally { runs, failed, limited, tool_errors, .. } = standing.tally;
        let line = format!(
            "{:8}  {:12}  {:4}%  {runs:4}  {:>9}  {failed:6}  {limited:7}  {tool_errors:11}  {:>7}  {:>7}  {}",
            standing.role.unwrap_or_default(),
            short(&standing.hash),
            standing.percent,
            figure(standing.completion.map(|share| share * 100.0), 0, "%"),
            figure(standing.tokens_per_completed, 0, ""),
            figure(standing.cost_per_completed, 4, ""),
            standing.name.as_deref().unwrap_or_default(),
        );
        format!("{}\n", inert_line(line.trim_end()))
    };
    format!(
        "ROLE      VERSION       SHARE  RUNS  COMPLETED  FAILED  LIMITED  TOOL ERRORS   TOKENS     COST  NAME\n\
         {}\nTokens and cost are per completed run.",
        standings.iter().map(row).collect::<String>()
    )
}
