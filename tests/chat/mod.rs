//! `paddock chat`, at a real terminal and through a pipe.

mod commands;
mod display;
mod editing;
mod mentions;
mod steering;
mod unfinished;

use std::io::Write;
use std::process::Stdio;
use std::sync::{Mutex, mpsc};

use rexpect::session::PtySession;
use serde_json::json;

use crate::model_server::{ModelServer, Response};
use crate::runs::with_server;
use crate::support::{Outcome, Workspace};

const FILES: &str = "plugins: { files: { read: ['**'], write: ['**'] } }\n";
const PROMPT: &str = "> ";
const ASK: &str = "[l] later";

/// A workspace whose terminal has colours.
fn workspace(server: &ModelServer, config: &str) -> Workspace {
    with_server(server, config).env("TERM", "xterm")
}

/// A model that says the same to everything.
fn agreeable() -> ModelServer {
    ModelServer::with(|_| Response::answer("Noted.").usage(500, 5))
}

/// A model that holds each reply back until the test sends it.
fn puppet() -> (ModelServer, mpsc::Sender<Response>) {
    let (replies, waiting) = mpsc::channel();
    let waiting = Mutex::new(waiting);
    let next = move || waiting.lock().unwrap().recv().unwrap_or(Response::error(500, "over"));
    (ModelServer::with(move |_| next()), replies)
}

fn write(path: &str, content: &str) -> Response {
    Response::call("write_file", json!({ "path": path, "content": content }))
}

/// What the user said last in the request of that number.
fn last_said(server: &ModelServer, number: usize) -> String {
    server.request(number).texts("user").pop().unwrap().to_owned()
}

fn piped(workspace: &Workspace, lines: &str) -> Outcome {
    let mut command = workspace.command(["chat"]);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(lines.as_bytes()).unwrap();
    child.wait_with_output().unwrap().into()
}

/// A person at a chat.
struct Person(PtySession);

impl Person {
    /// Opens a chat, and waits for its prompt.
    fn at(workspace: &Workspace) -> Self {
        let mut person = Self(workspace.terminal(["chat"]));
        person.sees(PROMPT);
        person
    }

    fn types(&mut self, keys: &str) -> &mut Self {
        self.0.send(keys).unwrap();
        self.0.flush().unwrap();
        self
    }

    /// Waits for `text`, and returns what came before it.
    #[track_caller]
    fn sees(&mut self, text: &str) -> String {
        self.0.exp_string(text).unwrap()
    }

    /// Waits for the turn to finish and for the next prompt.
    #[track_caller]
    fn waits(&mut self) -> String {
        self.sees(" finished: ") + &self.sees(PROMPT)
    }
}
