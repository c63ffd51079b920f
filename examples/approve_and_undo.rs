//! Runs a task, approves its diff, and takes the change back. See docs/embedding.md.

use paddock_harness::{Answer, Error, Harness, Task};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let folder = std::env::args().nth(1).unwrap_or_else(|| "examples/notes".to_owned());
    let harness = Harness::builder().workspace(folder).open().await?;

    let mut report = harness.run(Task::new("Summarise this week's to-dos in a new note")).await?;
    while let Some(ask) = report.approvals.first() {
        println!("{}", harness.approval(&ask.id).await?);
        harness.answer(&ask.id, Answer::Approve).await?;
        report = harness.resume(&report.run_id).await?;
    }
    println!("The run is {}.", report.status);

    let undone = harness.undo(&report.run_id).await?;
    println!("Restored {} paths.", undone.restored.len());
    Ok(())
}
