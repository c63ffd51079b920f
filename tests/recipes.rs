//! Runs the recipes of docs/policy.md.
//!
//! A `yaml` block starts a recipe and is its config. An `sh` block is a file, named in its first
//! line. In a `console` block, a line that starts with `$` is run and must exit 0 or as its comment
//! says, and each line below it must be part of what it prints.

use std::fs;
use std::process::{Command, Stdio};

use crate::support::{Outcome, Workspace, repository};

struct Recipe {
    workspace: Workspace,
    /// The latest ask that waited, which the page calls `$ID`.
    approval: String,
}

impl Recipe {
    fn start(config: &str) -> Self {
        let orders = fs::read(repository("examples/support/plugins/orders.wasm")).unwrap();
        let workspace = Workspace::new()
            .file("paddock.yaml", config)
            .file("plugins/orders.wasm", orders)
            .file("notes/faq/hours.md", "We open at nine.\n")
            .file("notes/salary.md", "Private.\n");
        let report = workspace.run(["policy", "check", "--json"]).succeeds().json();
        let examples = report["examples"].as_array().unwrap();
        assert_eq!(examples.len(), config.matches("expect:").count(), "{config}");
        Self { workspace, approval: String::new() }
    }

    fn play(&mut self, console: &str) {
        for step in format!("\n{console}").split("\n$ ").skip(1) {
            let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
            let code = line.split_once("# exits ").map_or(0, |(_, code)| code.parse().unwrap());
            let outcome = self.shell(line);
            let printed = format!("{}{}", outcome.stdout, outcome.stderr);
            assert_eq!(outcome.code, Some(code), "{line}\n{printed}");
            for expected in shown.lines() {
                assert!(printed.contains(expected), "{line}\nlacks {expected}:\n{printed}");
            }
            if code == 3 {
                let waiting = self.workspace.run(["approvals", "list", "--json"]).succeeds().json();
                self.approval = waiting[0]["id"].as_str().unwrap().to_owned();
            }
        }
    }

    fn shell(&self, line: &str) -> Outcome {
        let paddock = self.workspace.command([""; 0]);
        let env = paddock.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("paddock() {{ \"$0\" \"$@\"; }}\n{line}"));
        shell.arg(paddock.get_program()).current_dir(self.workspace.path(""));
        shell.env_clear().envs(env).env("ID", &self.approval).stdin(Stdio::null());
        shell.output().unwrap().into()
    }
}

fn page() -> String {
    fs::read_to_string(repository("docs/policy.md")).unwrap()
}

#[test]
fn every_recipe_does_what_the_page_says() {
    let mut recipe = None;
    for block in page().split("```").skip(1).step_by(2) {
        match (block.split_once('\n').unwrap(), &mut recipe) {
            (("yaml", config), _) => recipe = Some(Recipe::start(config)),
            (("console", console), Some(recipe)) => recipe.play(console),
            (("sh", file), Some(Recipe { workspace, .. })) => {
                workspace.write(file.lines().next().unwrap().strip_prefix("# ").unwrap(), file);
            }
            _ => panic!("this block would go untested:\n{block}"),
        }
    }
    assert!(recipe.is_some(), "the page has no recipes");
}
