//! JSON logs, one object a line.

use std::io;
use std::sync::Arc;

use anyhow::Result;
use paddock_harness::error::usage;
use paddock_harness::workspace::Workspace;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;

use crate::os;

/// Logs to `observability.log_file`, or to stderr if only a level is set. With neither, nowhere.
pub(crate) fn start(workspace: &Workspace) -> Result<()> {
    let settings = &workspace.config.observability;
    let writer = match (&settings.log_file, settings.log_level) {
        (None, None) => return Ok(()),
        (None, Some(_)) => BoxMakeWriter::new(io::stderr),
        (Some(path), _) => {
            let file = os::append_to_private_file(&workspace.root.join(path));
            let file = file.map_err(|cause| {
                usage(format!("cannot open `observability.log_file` {}: {cause}", path.display()))
            })?;
            BoxMakeWriter::new(Arc::new(file))
        }
    };
    // Libraries below us log headers and bodies, where secrets are.
    let ours = Targets::new()
        .with_target("paddock", settings.log_level.map_or(LevelFilter::INFO, Into::into));
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_writer(writer);
    // A process that opens several workspaces logs as the first one says.
    let _ = tracing_subscriber::registry().with(lines).with(ours).try_init();
    Ok(())
}
