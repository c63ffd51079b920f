//! Shows the harness's warnings and progress on stderr.

use indicatif::{DecimalBytes, ProgressBar, ProgressFinish, ProgressStyle};
use paddock_agent::model::{Preparation, Stage};
use paddock_harness::text::inert_line;
use paddock_harness::{Level, Progress, Reporter};
use parking_lot::Mutex;

use crate::output;

const BYTES_BAR: &str = "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left";
const STEPS_BAR: &str = "{msg} {bar:30} {pos}/{len} {eta}";
/// Less work than this is over before a bar could be read.
const MIN_SHOWN_STEPS: usize = 20;

/// The reporter of every command.
#[derive(Default)]
pub(crate) struct Terminal {
    /// How far the embedded model's download or conversion has come.
    model: Mutex<Option<(Stage, ProgressBar)>>,
}

impl Reporter for Terminal {
    fn message(&self, level: Level, text: &str) {
        match level {
            Level::Note => output::note(&inert_line(text)),
            Level::Error => output::error(text),
            _ => output::warn(text),
        }
    }

    fn begin(&self, activity: &str, steps: Option<usize>) -> Box<dyn Progress> {
        Box::new(Bar(match steps {
            None => output::progress(activity),
            Some(..MIN_SHOWN_STEPS) => ProgressBar::hidden(),
            Some(steps) => {
                bar(steps as u64, STEPS_BAR).with_message(inert_line(activity).into_owned())
            }
        }))
    }

    /// A bar at a terminal, and elsewhere a line for each tenth.
    fn model_progress(&self, now: Preparation<'_>) {
        let mut current = self.model.lock();
        current.take_if(|(stage, _)| *stage != now.stage);
        let (_, bar) = current.get_or_insert_with(|| (now.stage, begin_stage(now)));
        let tenths = |done: u64| done.saturating_mul(10) / now.total.max(1);
        if bar.is_hidden() && tenths(now.done) > tenths(bar.position()) {
            output::note(&format!("  {}%", tenths(now.done) * 10));
        }
        bar.set_position(now.done);
        if now.done >= now.total {
            bar.finish_and_clear();
        }
    }
}

struct Bar(ProgressBar);

impl Progress for Bar {
    fn advance(&self, steps: usize) {
        self.0.inc(steps as u64);
    }
}

fn begin_stage(Preparation { model, stage, total, .. }: Preparation<'_>) -> ProgressBar {
    let model = inert_line(model);
    output::note(&match stage {
        Stage::Downloading => format!(
            "Downloading {model} ({}), once. If you stop it, the next start goes on from there.",
            DecimalBytes(total)
        ),
        _ => format!("Quantising {model} into the cache, once."),
    });
    bar(total, BYTES_BAR)
}

/// A bar that shows only at a terminal, and goes when it is dropped.
fn bar(length: u64, template: &str) -> ProgressBar {
    let bar = ProgressBar::new(length).with_finish(ProgressFinish::AndClear);
    ProgressStyle::with_template(template).into_iter().for_each(|style| bar.set_style(style));
    bar
}
