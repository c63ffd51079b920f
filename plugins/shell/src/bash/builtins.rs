//! Changes to bashkit's set of commands, and the answer to one that is missing.

use std::sync::Arc;

use bashkit::{
    BashBuilder, Builtin, BuiltinContext, CommandResolver, ExecResult, ExecutionPlan, Result,
    SubCommand, async_trait,
};

use super::Shared;
use crate::messages;
use crate::programs::file_name;

/// Builtins that need a network, only print what they would do, or describe a made-up machine.
const REMOVED: [&str; 10] =
    ["curl", "df", "free", "http", "parallel", "retry", "sudo", "uptime", "watch", "wget"];

/// Paths by which scripts commonly start a builtin.
const SYSTEM_PATHS: [&str; 4] = ["/bin/bash", "/bin/sh", "/usr/bin/bash", "/usr/bin/env"];

pub(super) fn register(builder: BashBuilder, shared: &Arc<Shared>) -> BashBuilder {
    let mut builder = builder
        .builtin_filter(|name| !REMOVED.contains(&name))
        .command_resolver(Arc::new(NotFound(Arc::clone(shared))));
    for (name, reason) in messages::UNSUPPORTED {
        let message = format!("{name}: {reason}.");
        let failure = Failure { shared: Arc::clone(shared), message, status: 1 };
        builder = builder.builtin(name, Box::new(failure));
    }
    for path in SYSTEM_PATHS {
        builder = builder.builtin(path, Box::new(Alias(file_name(path))));
    }
    builder
}

/// Answers for every name that is no command.
struct NotFound(Arc<Shared>);

impl CommandResolver for NotFound {
    fn resolve(&self, name: &str) -> Option<Arc<dyn Builtin>> {
        let message = messages::not_found(name, &self.0.programs.labels(), self.0.tool_commands());
        Some(Arc::new(Failure { shared: Arc::clone(&self.0), message, status: 127 }))
    }
}

/// A command that always fails.
struct Failure {
    shared: Arc<Shared>,
    message: String,
    status: i32,
}

#[async_trait]
impl Builtin for Failure {
    async fn execute(&self, _: BuiltinContext<'_>) -> Result<ExecResult> {
        Ok(self.shared.fail(&self.message, self.status))
    }
}

/// A command that runs the one with this name.
struct Alias(&'static str);

#[async_trait]
impl Builtin for Alias {
    async fn execution_plan(&self, context: &BuiltinContext<'_>) -> Result<Option<ExecutionPlan>> {
        let command = SubCommand {
            name: self.0.to_owned(),
            args: context.args.to_vec(),
            stdin: context.stdin.cloned(),
            assignments: Vec::new(),
        };
        Ok(Some(ExecutionPlan::Batch { commands: vec![command] }))
    }

    /// The interpreter runs the plan in place of this.
    async fn execute(&self, _: BuiltinContext<'_>) -> Result<ExecResult> {
        Ok(ExecResult::default())
    }
}
