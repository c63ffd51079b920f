//! `paddock release`, through the real binary.

mod contents;
mod rollout;

use serde_json::Value;

use crate::model_server::{ModelServer, Response};
use crate::runs::with_server;
use crate::support::Workspace;

const PROMPTED: &str = "context: { system_prompt: system.md }\n";

/// Answers with the edition that its system prompt names, and fails on the edition `broken`.
fn parrot() -> ModelServer {
    ModelServer::with(|request| {
        let system = request.texts("system").concat();
        match system.split_once("Edition ").and_then(|(_, rest)| rest.split_once('.')) {
            Some(("broken", _)) | None => Response::error(400, "no"),
            Some((edition, _)) => Response::answer(edition).usage(100, 10),
        }
    })
}

/// A workspace with a release for each of `editions`, and the edition `draft` in its files.
fn with_editions(server: &ModelServer, editions: &[&str]) -> Workspace {
    let workspace = with_server(server, PROMPTED);
    for edition in editions {
        workspace.write("system.md", format!("Edition {edition}."));
        workspace.release(&["create", edition]);
    }
    workspace.file("system.md", "Edition draft.")
}

impl Workspace {
    #[track_caller]
    fn release(&self, words: &[&str]) -> Value {
        self.run([&["release", "--json"], words].concat()).succeeds().json()
    }

    /// The hash of the working files, as a release.
    #[track_caller]
    fn freeze(&self) -> String {
        self.release(&["create"])["hash"].as_str().unwrap().to_owned()
    }

    /// The edition that the next turn of `session` gets.
    #[track_caller]
    fn edition(&self, session: &str) -> String {
        self.run(["run", "Hi", "--session", session]).succeeds().stdout.trim().to_owned()
    }
}
