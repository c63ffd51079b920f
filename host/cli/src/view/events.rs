//! `--events`: the API's stream, as JSON lines on stdout.

use std::sync::Arc;

use paddock_agent::run::{Record, Run};
use paddock_harness::Report;
use paddock_harness::config::Config;
use paddock_harness::harness::RunHooks;
use paddock_harness::text::inert_json;
use paddock_harness::view::stream::{Stream, StreamEvent};
use parking_lot::Mutex;
use serde_json::json;

use crate::output;

/// `hooks`, which then also print each event. `earlier` is the record so far of the run `id`.
pub(crate) fn printing(hooks: RunHooks, config: &Config, id: &str, earlier: &[Record]) -> RunHooks {
    let (mut stream, mut run) = (Stream::new(config), Run::fold(id, []));
    for record in earlier {
        run.apply(record);
        stream.observe(&run, &record.event).iter().for_each(print);
    }
    let (stream, observer) = (Arc::new(Mutex::new(stream)), hooks.observer);
    let pieces = Arc::clone(&stream);
    RunHooks {
        observer: Arc::new(move |run, event| {
            observer(run, event);
            stream.lock().observe(run, event).iter().for_each(print);
        }),
        listener: Arc::new(move |piece| print(&pieces.lock().append(piece))),
        ..hooks
    }
}

/// Prints the last event.
pub(crate) fn end(run: &Run) {
    print(&StreamEvent::End { run: Report::of(run).into() });
}

fn print(event: &StreamEvent) {
    output::print(&inert_json(&json!(event).to_string()));
}
