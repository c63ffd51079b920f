//! A loaded plugin.

use std::fmt;
use std::sync::Arc;

use futures::future::BoxFuture;

use super::code::Code;
use super::console::Console;
use super::job::Task;
use super::session::Session;
use super::{Call, Documents, Failure, Finished, Manifest, Success, text};
use crate::Limits;

/// Compiled code and its manifest. It keeps no state between calls. Cheap to clone.
#[derive(Clone)]
pub struct Plugin(Arc<Loaded>);

struct Loaded {
    code: Code,
    manifest: Manifest,
    documents: Documents,
}

impl Plugin {
    pub(super) fn new(code: Code, manifest: Manifest, documents: Documents) -> Self {
        Self(Arc::new(Loaded { code, manifest, documents }))
    }

    /// What the plugin offers.
    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    /// Runs a tool in a fresh instance. Dropping the future ends the call and discards its writes.
    pub async fn call(&self, call: Call) -> Finished {
        // A program's stdout is its result.
        let kept = if self.manifest().is_command() { call.limits.output_bytes() } else { 0 };
        let console = Console::keeping(kept);
        let result = self.run(call, &console).await;
        Finished { result, log: console.log() }
    }

    /// Boxed, or each crate that makes a call would compile all that runs an instance again.
    fn run<'a>(
        &'a self,
        mut call: Call,
        console: &'a Console,
    ) -> BoxFuture<'a, Result<Success, Failure>> {
        Box::pin(async move {
            let tool = self.manifest().tool(&call.tool);
            let tool = tool.ok_or_else(|| Failure::UnknownTool(call.tool.clone()))?;
            let task =
                Task::Call { tool: tool.name.clone(), arguments: call.arguments.to_string() };
            let limits = call.limits;
            call.documents = Some(Arc::new(self.0.documents.clone()));
            let mut session = Session::open(&self.0.code, call, console, tool.read_only).await?;
            match session.answer(&task).await? {
                Ok(output) => {
                    let changes = session.finish().await?;
                    Ok(Success { output: limit_output(output, &limits), changes })
                }
                Err(message) => Err(Failure::Tool(limit_output(message, &limits))),
            }
        })
    }
}

pub(crate) fn limit_output(output: String, limits: &Limits) -> String {
    let (limit, limit_kb) = (limits.output_bytes(), limits.output_kb);
    if output.len() <= limit {
        return output;
    }
    text::cut(output, limit, &format!("\n[cut at {limit_kb} KiB, the plugin's `limits.output_kb`]"))
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Plugin").field(self.manifest()).finish()
    }
}
