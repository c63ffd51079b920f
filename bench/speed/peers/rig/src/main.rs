//! One run on rig, with the tools of `../tools.py`. `OPENAI_BASE_URL` names the model.

use std::error::Error;

use rig::prelude::*;
use rig::providers::openai::OpenAI;
use rig::rig_tool;
use rig::tool::ToolExecutionError;

#[rig_tool(description = "Evaluates an arithmetic expression.")]
fn calculate(expression: String) -> Result<i64, ToolExecutionError> {
    let product: Result<i64, _> =
        expression.split('*').map(|it| it.trim().parse::<i64>()).product();
    product.map_err(ToolExecutionError::from_error)
}

#[rig_tool(description = "Reads a text file.")]
fn read_file(path: String) -> Result<String, ToolExecutionError> {
    std::fs::read_to_string(path).map_err(ToolExecutionError::from_error)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let agent =
        AgentBuilder::new(OpenAI::from_env()?.chat("instant")).tool(Calculate).tool(ReadFile);
    println!("{}", agent.default_max_turns(1000).build().prompt("Calculate.").await?.output());
    Ok(())
}
