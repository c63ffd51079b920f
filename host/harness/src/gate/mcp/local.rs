//! A local server's call, which has the same guard as a plugin's.

use std::sync::atomic::Ordering::Relaxed;

use paddock_sandbox::runtime::{Call, Failure, Success};

use super::attendant::Attendant;
use crate::gate::context::CallContext;
use crate::gate::guard::CallGuard;
use crate::mcp::LocalServer;

/// Dropping the future kills the process.
pub(in crate::gate) async fn call(
    guard: &CallGuard,
    server: &LocalServer,
    call: Call,
) -> Result<Success, Failure> {
    let (context, name) = (&*guard.context, guard.context.plugin());
    guard.used_commands.store(true, Relaxed);
    if server.reads_host_files {
        guard.mark_private(|| {
            format!("called the server {name}, which could read its `exec_paths`")
        });
    }
    let attendant = Attendant::new(context, &guard.clock);
    let mut process = context.kept.processes.lock().remove(name);
    let mut result = server.program.call(call, &attendant, &mut process).await;
    if let Some(process) = process.filter(|_| server.keep) {
        if process.calls() == 1 && was_called_before(context) {
            attendant.note(
                "the server had to be started again, and has forgotten this run's earlier calls"
                    .to_owned(),
            );
        }
        context.kept.processes.lock().insert(name.to_owned(), process);
    }
    if let Ok(Success { output: text, .. }) | Err(Failure::Tool(text) | Failure::Trap(text)) =
        &mut result
    {
        attendant.annotate(text);
    }
    result
}

fn was_called_before(context: &CallContext) -> bool {
    context.recorder.read(|run| {
        let others = run.calls.iter().filter(|call| call.id != context.id);
        others.flat_map(|call| &call.beginning).any(|it| it.plugin == context.plugin())
    })
}
