//! What a run takes from where it is started: the config above, `AGENTS.md`, and piped input.

mod discovery;
mod guidance;
mod piped;

use std::fs;

use crate::model_server::{ModelServer, Request, Response};
use crate::support::{Outcome, Workspace};

impl Workspace {
    /// Runs the binary in `folder`, which is made if need be.
    fn run_in(&self, folder: &str, args: &[&str]) -> Outcome {
        fs::create_dir_all(self.path(folder)).unwrap();
        self.command(args).current_dir(self.path(folder)).output().unwrap().into()
    }
}

/// A model that answers at once.
fn answering() -> ModelServer {
    ModelServer::with(|_| Response::answer("Done."))
}

fn latest(server: &ModelServer) -> Request {
    server.requests().pop().unwrap()
}

/// A text of so many lines, no two alike.
fn numbered(lines: usize) -> String {
    (0..lines).map(|number| format!("Line {number} of the text.\n")).collect()
}
