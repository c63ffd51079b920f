//! Skills through the real binary: loading, their effect on requests, mining and promotion.

mod effects;
mod loading;
mod mining;
mod on_request;
mod promotion;
pub(crate) mod shop;

use serde_json::Value;

use crate::model_server::{ModelServer, Request, Response};
use crate::runs::{column, with_server};
use crate::support::Workspace;

/// A workspace with the shop's tools, whose model answers at once.
struct Desk {
    server: ModelServer,
    workspace: Workspace,
}

impl Desk {
    fn new(config: &str) -> Self {
        let server = ModelServer::with(|_| Response::answer("Done."));
        Self { workspace: with_server(&server, config).orders(), server }
    }

    fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.workspace.write(path, content);
        self
    }

    /// The request that `paddock run WORDS` sends.
    #[track_caller]
    fn request(&self, words: &[&str]) -> Request {
        self.workspace.run([&["run"], words].concat()).succeeds();
        self.server.requests().pop().unwrap()
    }

    /// Its system prompt.
    #[track_caller]
    fn system(&self, words: &[&str]) -> String {
        self.request(words).texts("system").concat()
    }
}

impl Workspace {
    /// `paddock skills --json WORDS`
    #[track_caller]
    pub(crate) fn skills(&self, words: &[&str], exit: i32) -> Value {
        self.run([&["skills", "--json"], words].concat()).exits(exit).json()
    }

    /// The names of the skills that have this status.
    #[track_caller]
    pub(crate) fn skills_that_are(&self, status: &str) -> Vec<String> {
        let mut listed = self.skills(&["list"], 0);
        listed.as_array_mut().unwrap().retain(|skill| skill["status"] == status);
        column(&listed, "name")
    }
}
