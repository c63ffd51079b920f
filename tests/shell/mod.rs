//! The shell, calls from one tool to another, and confined programs.

mod confinement;
mod examples;
mod limits;
mod nested;
mod network;
mod rules;
mod scripts;
mod writes;

use serde_json::{Value, json};

use crate::runs::with_script;
use crate::support::Workspace;

const ALLOW_WRITES: &str = "rules: [{ action: write, then: allow }]\n";

/// A scripted reply that runs `command`.
fn shell(command: &str) -> Value {
    json!({ "tool": "run_shell", "args": { "command": command } })
}

/// A workspace whose model runs each of `commands` and then answers.
fn playing(commands: &[&str], config: &str) -> Workspace {
    with_script(commands.iter().map(|it| shell(it)).chain([json!("Done.")]).collect(), config)
}

/// A workspace in which a stranger's plugin may start `sh` and `python3`, with `grants` besides.
fn confined(grants: &str, config: &str) -> Workspace {
    let plugin = format!("plugins: {{ caller: {{ exec: [sh, python3], {grants} }} }}\n");
    Workspace::new().guest("caller").config(&(plugin + config))
}

/// What a program left.
#[derive(Debug, serde::Deserialize)]
struct Ran {
    status: u8,
    stdout: String,
    stderr: String,
    notes: Vec<String>,
}

impl Ran {
    #[track_caller]
    fn prints(self, stdout: &str) -> Self {
        assert_eq!((self.status, self.stdout.trim_end()), (0, stdout), "{self:?}");
        self
    }

    #[track_caller]
    fn fails_with(self, text: &str) -> Self {
        assert!(self.status != 0 && self.stderr.contains(text), "no {text:?}: {self:?}");
        self
    }

    #[track_caller]
    fn notes(self, text: &str) -> Self {
        assert!(self.notes.iter().any(|note| note.contains(text)), "no {text:?}: {self:?}");
        self
    }
}

impl Workspace {
    /// What a model would be told of one call.
    #[track_caller]
    fn told(&self, tool: &str, args: Value) -> String {
        let outcome = self.call_tool(tool, args);
        assert!(matches!(outcome.code, Some(0 | 1)), "{outcome}");
        self.observations().remove(0)
    }

    #[track_caller]
    fn bash(&self, command: &str) -> String {
        self.told("run_shell", json!({ "command": command }))
    }

    #[track_caller]
    fn program(&self, argv: &[&str]) -> Ran {
        let told = self.told("run_program", json!({ "argv": argv }));
        serde_json::from_str(told.lines().next().unwrap()).unwrap_or_else(|_| panic!("{told}"))
    }

    #[track_caller]
    fn sh(&self, script: &str) -> Ran {
        self.program(&["sh", "-c", script])
    }

    #[track_caller]
    fn python(&self, script: &str) -> Ran {
        self.program(&["python3", "-c", script])
    }
}
