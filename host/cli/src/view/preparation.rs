//! The first use of an embedded model: how much there is to do, and how far it has come.

use std::sync::{Mutex, PoisonError};

use indicatif::{DecimalBytes, ProgressBar, ProgressFinish, ProgressStyle};
use paddock_agent::model::{Preparation, Stage};

use crate::output;
use crate::text::inert_line;

const BAR: &str = "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left";

/// Writes to stderr: a bar at a terminal, and elsewhere a line for each tenth.
pub(crate) fn watcher() -> impl Fn(Preparation<'_>) + Send + Sync + 'static {
    let current = Mutex::new(None::<(Stage, ProgressBar)>);
    move |now: Preparation<'_>| {
        let mut current = current.lock().unwrap_or_else(PoisonError::into_inner);
        current.take_if(|(stage, _)| *stage != now.stage);
        let (_, bar) = current.get_or_insert_with(|| (now.stage, begin(now)));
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

fn begin(Preparation { model, stage, total, .. }: Preparation<'_>) -> ProgressBar {
    let model = inert_line(model);
    output::note(&match stage {
        Stage::Downloading => format!(
            "Downloading {model} ({}), once. If you stop it, the next start goes on from there.",
            DecimalBytes(total)
        ),
        _ => format!("Quantising {model} into the cache, once."),
    });
    let bar = ProgressBar::new(total).with_finish(ProgressFinish::AndClear);
    ProgressStyle::with_template(BAR).into_iter().for_each(|style| bar.set_style(style));
    bar
}
