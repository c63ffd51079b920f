//! Paddock as libraries: an agent whose one tool runs in the sandbox. See docs/embedding.md.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use paddock_agent::model::{Model, ModelConfig};
use paddock_agent::run::{Outcome, Run};
use paddock_agent::tool::Signature;
use paddock_agent::{Admission, Agent, Gate, Halt, Offer, StoreError};
use paddock_sandbox::NoAccess;
use paddock_sandbox::runtime::{Call, Clock, Compiler, Options, Plugin, Sandbox, Source};

/// Joins the two: the agent's calls go to a plugin that has no files and no network.
struct OnePlugin {
    plugin: Plugin,
    tools: Vec<Signature>,
}

#[async_trait]
impl Gate for OnePlugin {
    fn offers(&self) -> Vec<Offer<'_>> {
        self.tools.iter().map(Offer::new).collect()
    }

    async fn authorize(&self, _: Admission<'_>) -> Result<(), Halt> {
        Ok(())
    }

    async fn execute(&self, admitted: Admission<'_>) -> Result<(), StoreError> {
        let clock = Clock::new(Duration::from_secs(30));
        let call = Call::new(admitted.tool, admitted.args.clone(), Arc::new(NoAccess), clock);
        admitted.observe(match self.plugin.call(call).await.result {
            Ok(success) => Outcome::Ok(success.output),
            Err(failure) => Outcome::Failed(failure.to_string()),
        });
        Ok(())
    }
}

async fn run(task: &str, model: &ModelConfig) -> Result<Run> {
    let cache = tempfile::tempdir()?;
    // A file that you did not build yourself belongs in `Compiler::Child`.
    let sandbox = Sandbox::new(Options::new(cache.path().join("code"), Compiler::InProcess))?;
    let plugin = sandbox.load(&Source::new(include_bytes!("../plugins/built/calc.wasm"))?).await?;
    let tools = (plugin.manifest().tools.iter())
        .map(|tool| Signature::new(&tool.name, &tool.description, tool.input_schema.clone()))
        .collect::<Result<_, _>>()?;

    let models = Model::chain(model, Path::new("."), &|name| std::env::var(name).ok())?;
    Ok(Agent::new(models, None).run(task, &OnePlugin { plugin, tools }).await?)
}

#[tokio::main]
async fn main() -> Result<()> {
    let task = std::env::args().nth(1).context("give a task, such as \"What is 17 * 23?\"")?;
    let run = run(&task, &ModelConfig::default()).await?;
    println!("{}", run.answer().with_context(|| format!("no answer: {:?}", run.ending))?);
    Ok(())
}

#[tokio::test]
async fn the_agent_gets_its_result_from_the_sandbox() -> Result<()> {
    let script = tempfile::NamedTempFile::new()?;
    std::fs::write(&script, "[{ tool: calculate, args: { expression: 17 * 23 } }, Done.]")?;
    let mut model = ModelConfig::default();
    model.provider = Some(paddock_agent::model::Provider::Script);
    model.script = Some(script.path().into());

    let run = run("What is 17 * 23?", &model).await?;
    assert_eq!((run.calls[0].output(), run.answer()), (Some("391"), Some("Done.")));
    Ok(())
}
