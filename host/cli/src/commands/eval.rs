//! `paddock eval`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use paddock_agent::eval::{Case, Regression, Report, ReportError, Suite};
use paddock_agent::run::{Goal, Run, Status};
use paddock_agent::workflow::Route;
use paddock_harness::config::did_you_mean;
use paddock_harness::disk;
use paddock_harness::error::usage;
use paddock_harness::eval::{self, Options};
use paddock_harness::text::{inert, inert_line, without_bom};
use serde::Serialize;

use super::options::ModelFlags;
use crate::args::Global;
use crate::exit::Exit;
use crate::view::eval::{TrialLines, table};
use crate::{os, output};

const MAX_BASELINE_BYTES: u64 = 256 << 20;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A YAML file of cases
    #[arg(required_unless_present = "from_run")]
    suite: Option<PathBuf>,
    /// Run only this case; may be given again
    #[arg(long = "case", value_name = "NAME")]
    cases: Vec<String>,
    /// Run each case this often, and report whether its conclusions agree
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=100))]
    repeat: u16,
    /// Ask the model even where a case has `replies`
    #[arg(long)]
    live: bool,
    /// Evaluate this release in place of the working files
    #[arg(long, value_name = "RELEASE")]
    release: Option<String>,
    /// Compare with this saved report, and fail only on a regression
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Also count it as a regression if steps, tokens or cost grow by more than this
    #[arg(long, value_name = "PERCENT", requires = "baseline")]
    max_growth: Option<u32>,
    /// Save the report, to serve as a baseline
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print a recorded run as a suite of one case: its id, the start of it, or `last`
    #[arg(long, value_name = "RUN", conflicts_with_all = ["suite", "cases", "baseline", "save", "junit"])]
    from_run: Option<String>,
    #[command(flatten)]
    model: ModelFlags,
}

/// The `--json` form, which can serve as a baseline too.
#[derive(Serialize)]
struct Compared<'a> {
    #[serde(flatten)]
    report: &'a Report,
    regressions: &'a [Regression],
}

pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let Some(path) = &args.suite else {
        return print_case(args.from_run.as_deref().unwrap_or_default(), global).await;
    };
    let baseline = args.baseline.as_deref().map(read_baseline).transpose()?;
    args.check_outputs(path)?;
    let (mut interrupt, mut terminate) = os::interrupt_and_terminate()?;
    // Dropping the evaluation removes its copy.
    let report = tokio::select! {
        report = args.evaluate(path, global) => report?,
        _ = interrupt.recv() => bail!("interrupted; no report was written"),
        _ = terminate.recv() => bail!("terminated; no report was written"),
    };
    let regressions = baseline.map(|baseline| args.compare(&report, baseline));
    let listed = regressions.as_deref().unwrap_or_default();
    if global.json {
        output::print_json(&Compared { report: &report, regressions: listed });
    } else {
        output::print(&table(&report));
        regressions.iter().for_each(|regressions| print_regressions(regressions));
    }
    if let Some(path) = &args.junit {
        write(path, &report.to_junit(listed)?)?;
    }
    match &args.save {
        Some(_) if !listed.is_empty() && args.save == args.baseline => {
            output::note("The baseline is kept. To accept the regressions, leave out --baseline.");
        }
        Some(path) => write(path, &serde_json::to_string_pretty(&report)?)?,
        None => {}
    }
    let good = regressions.map_or(report.pass_rate() >= 1.0, |found| found.is_empty());
    Ok(if good { Exit::Done } else { Exit::Failed })
}

impl Args {
    async fn evaluate(&self, path: &Path, global: &Global) -> Result<Report> {
        let mut harness = global.harness().await?;
        if let Some(release) = &self.release {
            harness = harness.for_release(release)?;
        }
        let mut suite = eval::load(path, harness.catalog())?;
        let names = || suite.cases.iter().map(|case| case.name.as_str());
        if let Some(name) = self.cases.iter().find(|name| !names().any(|known| known == *name)) {
            let hint = did_you_mean(name, names()).map(|hint| format!("; {hint}"));
            return Err(usage(format!(
                "the suite has no case `{name}`{}",
                hint.unwrap_or_default()
            )));
        }
        suite.cases.retain(|case| self.selects(&case.name));
        let options = Options {
            label: &path.file_stem().unwrap_or_default().to_string_lossy(),
            repeat: self.repeat.into(),
            overrides: self.model.overrides(),
            live: self.live,
            observer: &TrialLines::default(),
            ..Options::default()
        };
        eval::run(&harness, &suite, &options).await
    }

    fn selects(&self, case: &str) -> bool {
        self.cases.is_empty() || self.cases.iter().any(|name| name == case)
    }

    fn compare(&self, report: &Report, mut baseline: Report) -> Vec<Regression> {
        baseline.cases.retain(|case| self.selects(&case.name));
        let mut regressions = report.regressions(&baseline);
        regressions
            .extend(self.max_growth.into_iter().flat_map(|most| report.growth(&baseline, most)));
        regressions
    }

    /// Refuses before the model's time is spent, and before a file of another kind is lost.
    fn check_outputs(&self, suite: &Path) -> Result<()> {
        let suite = suite.canonicalize().ok();
        for path in self.save.iter().chain(&self.junit) {
            let has_folder = std::path::absolute(path)?.parent().is_some_and(Path::is_dir);
            let is_suite = suite.is_some() && path.canonicalize().ok() == suite;
            if !has_folder || is_suite || path.is_dir() {
                let cure = "name a file other than the suite, in a folder that exists";
                return Err(usage(format!("cannot write to {}; {cure}", path.display())));
            }
        }
        let saved = self.save.as_deref().map(read_report);
        match saved {
            Some(Ok(Err(newer @ ReportError::Newer(_)))) => {
                Err(usage(format!("the file of --save is left untouched: {newer}")))
            }
            _ => Ok(()),
        }
    }
}

fn read_report(path: &Path) -> std::io::Result<Result<Report, ReportError>> {
    disk::read_text(path, MAX_BASELINE_BYTES).map(|text| Report::from_json(without_bom(&text)))
}

fn read_baseline(path: &Path) -> Result<Report> {
    let refuse = |cause| usage(format!("cannot use the baseline {}: {cause}", path.display()));
    read_report(path)
        .map_err(|cause| refuse(format!("{cause}; make one with --save")))?
        .map_err(|cause| refuse(cause.to_string()))
}

fn write(path: &Path, text: &str) -> Result<()> {
    disk::replace_through(&std::path::absolute(path)?, text.as_bytes())
        .with_context(|| format!("cannot write {}", path.display()))
}

fn print_regressions(regressions: &[Regression]) {
    output::print(if regressions.is_empty() { "\nNo regression." } else { "\nRegressions:" });
    for regression in regressions {
        output::print(&format!("  - {}", inert_line(&regression.to_string())));
    }
}

async fn print_case(name: &str, global: &Global) -> Result<Exit> {
    let run = global.runs().await?.load_named(name).await?;
    if let Some(why) = unfit_for_a_case(&run) {
        return Err(usage(format!("run {} cannot become a case: {why}", run.id)));
    }
    if !run.start.history.is_empty() {
        output::warn("the case leaves out the earlier turns of the run's conversation");
    }
    if let Some(cause) = &run.marks.private {
        output::warn(&format!("the run had {cause}; look the case over before you share it"));
    }
    let suite = Suite::new(vec![Case::from_run(format!("run {}", run.id), &run)]);
    let yaml = eval::to_yaml(&suite)?;
    // JSON is YAML too, and can spell out a character that a terminal would act on.
    if global.json || inert(&yaml) != yaml {
        output::print_json(&suite);
    } else {
        output::print(&yaml);
    }
    Ok(Exit::Done)
}

fn unfit_for_a_case(run: &Run) -> Option<String> {
    let by_hand = |kind: &str, key: &str| {
        format!("--from-run does not record a {kind}; write a case with its `task` and `{key}`")
    };
    Some(match (&run.start.goal, run.status()) {
        (Goal::Route { route: Route::Workflow { name, .. }, .. }, _) => {
            by_hand("workflow", &format!("workflow: {name}"))
        }
        (Goal::Route { .. }, _) => by_hand("plan", "plan: true"),
        (Goal::Call { .. }, _) => "it is one call without a model, and only a task can".to_owned(),
        (_, Status::Running | Status::Cancelled) => {
            "it is not over; wait for it, or finish it with `paddock resume`".to_owned()
        }
        _ if run.steps.is_empty() => "the model never replied in it".to_owned(),
        _ => return None,
    })
}
