//! Asks a plugin what it offers.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::bindings::exports::paddock::plugin::tools as wit;
use super::code::Code;
use super::console::Console;
use super::manifest::{at_most, parse_schema};
use super::session::Session;
use super::{Call, Clock, LoadError, Manifest, ToolInfo, Want};
use crate::NoAccess;

/// The manifest is cached for every workspace, so no one's `limits.memory_mb` can apply.
const DESCRIBE_MEMORY_MB: u32 = 512;

/// Asks the plugin for its manifest, in an instance that has no access at all.
pub(super) async fn describe(code: &Code, timeout: Duration) -> Result<Manifest, LoadError> {
    let mut call = Call::new("describe", Value::Null, Arc::new(NoAccess), Clock::new(timeout));
    call.limits.memory_mb = DESCRIBE_MEMORY_MB;
    let mut session =
        Session::open(code, call, &Console::new(), true).await.map_err(LoadError::describe)?;
    let said = session.describe().await.map_err(LoadError::describe)?;
    // Before any schema is parsed.
    at_most("the number of its tools", said.tools.len(), Manifest::MAX_ITEMS)?;
    let manifest = Manifest {
        version: said.version,
        description: said.description,
        tools: said.tools.into_iter().map(tool).collect::<Result<_, _>>()?,
        wants: said.wants.into_iter().map(want).collect(),
        ..code.outline.manifest.clone()
    };
    manifest.check()?;
    Ok(manifest)
}

fn tool(said: wit::Tool) -> Result<ToolInfo, LoadError> {
    let wit::Tool { name, description, input_schema, read_only } = said;
    Ok(ToolInfo { input_schema: parse_schema(&name, &input_schema)?, name, description, read_only })
}

fn want(said: wit::Want) -> Want {
    match said {
        wit::Want::Read(pattern) => Want::Read(pattern),
        wit::Want::Write(pattern) => Want::Write(pattern),
        wit::Want::Http(grant) => Want::Http(grant),
        wit::Want::Secret(origin) => Want::Secret(origin),
        wit::Want::Env(name) => Want::Env(name),
        wit::Want::State => Want::State,
        wit::Want::Knowledge => Want::Knowledge,
    }
}
