//! A running `paddock serve`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::{Client, eventually, text};
use crate::support::Workspace;

/// It is killed when this is dropped.
pub(crate) struct Server {
    process: Child,
    log: NamedTempFile,
    /// Has no token.
    pub stranger: Client,
    pub runner: Client,
    pub approver: Client,
    /// The first tokens, if this start made them.
    pub tokens: Value,
}

impl Server {
    #[track_caller]
    pub(crate) fn start(workspace: &Workspace) -> Self {
        Self::start_with(workspace, &[])
    }

    #[track_caller]
    pub(crate) fn start_with(workspace: &Workspace, flags: &[&str]) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut command = workspace.command(["serve", "--listen", "127.0.0.1:0", "--json"]);
        command.args(flags).stdout(Stdio::piped()).stderr(log.reopen().unwrap());
        let mut process = command.spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let greeting: Value = serde_json::from_str(&line)
            .unwrap_or_else(|_| panic!("no greeting: {}", fs::read_to_string(&log).unwrap()));
        let stranger = Client::new(text(&greeting["url"]).trim_start_matches("http://"));
        let tokens = greeting["tokens"].clone();
        let client = |role: &str| stranger.bearing(tokens[role].as_str().unwrap_or_default());
        Self { runner: client("run"), approver: client("approve"), stranger, tokens, process, log }
    }

    /// Another server on the same store, with this one's tokens.
    #[track_caller]
    pub(crate) fn another(&self, workspace: &Workspace, flags: &[&str]) -> Self {
        let mut other = Self::start_with(workspace, flags);
        other.runner = self.runner.at(&other.stranger.address);
        other.approver = self.approver.at(&other.stranger.address);
        other
    }

    /// A client with a new token.
    #[track_caller]
    pub(crate) fn client(&self, workspace: &Workspace, name: &str, role: &str) -> Client {
        let made = workspace.run(["tokens", "create", name, "--role", role]).succeeds();
        self.stranger.bearing(made.stdout.trim())
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Waits for it to end, and returns its exit status.
    pub(crate) fn exit(&mut self) -> Option<i32> {
        self.process.wait().unwrap().code()
    }

    pub(crate) fn kill(&mut self) {
        self.process.kill().unwrap();
        self.exit();
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    #[track_caller]
    pub(crate) fn until_it_says(&self, words: &str) {
        eventually(words, || self.log().contains(words).then_some(()));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
        println!("--- the server's log\n{}", self.log());
    }
}
