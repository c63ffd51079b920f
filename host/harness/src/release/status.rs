//! The versions in use, side by side.

use anyhow::Result;
use paddock_store::{Database, Tally};
use serde::Serialize;

use super::rollout::Rollout;
use super::{Release, working_version};
use crate::catalog::Catalog;

/// How many versions the overview goes back.
const OVERVIEW: usize = 20;

/// One version, and how its runs went.
#[derive(Serialize, utoipa::ToSchema)]
#[schema(as = Release)]
pub struct ReleaseStatus {
    /// `active`, `working` (files, while no release is active), `canary` or `previous`.
    pub role: Option<&'static str>,
    pub hash: String,
    pub name: Option<String>,
    /// Its share of new sessions.
    pub percent: u8,
    #[serde(flatten)]
    pub tally: Tally,
    /// The share of its ended runs that finished.
    pub completion: Option<f64>,
    pub tokens_per_completed: Option<f64>,
    pub cost_per_completed: Option<f64>,
    /// Damage, or tools that have changed.
    pub warning: Option<String>,
}

/// What most sessions get, the canary, and the release before the active one.
pub async fn in_use(catalog: &Catalog, store: &Database) -> Result<Vec<ReleaseStatus>> {
    let rollout = Rollout::read(&catalog.workspace)?;
    let rest = 100_u8.saturating_sub(rollout.canary.as_ref().map_or(0, |canary| canary.percent));
    let mut versions = vec![match rollout.active() {
        Some(hash) => ("active", hash.to_owned(), rest),
        None => ("working", working_version(catalog)?, rest),
    }];
    versions.extend(rollout.canary.iter().map(|it| ("canary", it.hash.clone(), it.percent)));
    versions.extend(rollout.promoted.iter().nth_back(1).map(|hash| ("previous", hash.clone(), 0)));

    let mut statuses = Vec::new();
    for (role, hash, percent) in versions {
        let tally = store.tally(&hash).await?;
        let warning =
            rollout.listed(&hash).and_then(|_| match Release::open(&catalog.workspace, &hash) {
                Ok(release) => release.drift(catalog),
                Err(error) => Some(format!("{error:#}")),
            });
        statuses.push(ReleaseStatus {
            role: Some(role),
            percent,
            warning,
            ..ReleaseStatus::new(hash, tally, &rollout)
        });
    }
    Ok(statuses)
}

/// The [`in_use`], and then the other versions that were used last.
pub async fn overview(catalog: &Catalog, store: &Database) -> Result<Vec<ReleaseStatus>> {
    let (mut statuses, rollout) =
        (in_use(catalog, store).await?, Rollout::read(&catalog.workspace)?);
    for (hash, tally) in store.latest_tallies(OVERVIEW).await? {
        if statuses.iter().all(|status| status.hash != hash) {
            statuses.push(ReleaseStatus::new(hash, tally, &rollout));
        }
    }
    Ok(statuses)
}

impl ReleaseStatus {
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
