//! Follows each page from top to bottom, as a reader would.
//!
//! | Block | Is |
//! |---|---|
//! | `yaml` | A whole config. It must load, and starts a new workspace |
//! | `yaml script`, `yaml skill`, `yaml suite`, `yaml workflow` | Such a file. It must work |
//! | `yaml servers` | A config with MCP servers, which must load. They are pinned first, so that none is started |
//! | `yaml replies` | The script that the commands after it play |
//! | `console` | Run. A line after `$` must exit 0 or as its comment says, and each line below it must be part of what it prints |
//! | `sh` | A file, if its first line names one. Else commands that need a model, a server or a toolchain, of which only [`names`](super::names) are checked |

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::pages;
use crate::config::schema::complaints;
use crate::model_server::ModelServer;
use crate::support::{Outcome, Stub, Workspace, repository};

/// Holds until a page gives a config of its own.
const CONFIG: &str = r#"
model: { provider: script, script: script.yaml }
context: { system_prompt: prompts/system.md, rag: { sources: [notes] } }
plugins: { calc: , files: { write: ["notes/**"] }, notes: { write: ["notes/**"] } }
rules: [{ action: call, tool: refund_order, when: args.amount > 50, then: ask }]
"#;
const SCRIPT: &str = "[{ tool: search_notes, args: { query: open } }, notes/faq/hours.md, Done.]";
/// Where the support example looks for its model. The test puts a server of its own in its place.
const LOCAL_MODEL: &str = "http://127.0.0.1:8080/v1";
/// None of these reaches another machine.
const PROGRAMS: [&str; 6] = ["cat", "cp", "echo", "ls", "mkdir", "paddock"];

struct Reader {
    workspace: Workspace,
    folder: PathBuf,
    /// The latest ask that waited, which a page calls `$ID`.
    approval: String,
}

impl Reader {
    fn start(config: &str, model: &ModelServer) -> Self {
        let validators = Stub::answering("true")
            .tool("check_refund", "Checks a refund.")
            .tool("scan_text", "Checks a text.")
            .schema(r#"{"type":"object","properties":{"text":{}},"required":["text"]}"#);
        let support = fs::read_to_string(repository("examples/support/paddock.yaml")).unwrap();
        let workspace = Workspace::new()
            .folder("examples", "examples")
            .folder("evals", "examples/support/evals")
            .folder("plugins", "examples/support/plugins")
            .folder("prompts", "examples/support/prompts")
            .file("examples/support/paddock.yaml", support.replace(LOCAL_MODEL, &model.url()))
            .file("paddock.yaml", config)
            .file("script.yaml", SCRIPT)
            .file("plugins/validators.wasm", validators.wasm())
            .file("notes/faq/hours.md", "We open at nine.\n")
            .file("notes/salary.md", "Private.\n");
        Self { folder: workspace.path(""), workspace, approval: String::new() }
    }

    fn load(&self, config: &str) {
        assert_eq!(complaints(config), [""; 0]);
        self.workspace.run(["tools"]).succeeds();
        if config.contains("expect:") {
            let report = self.workspace.run(["policy", "check", "--json"]).succeeds().json();
            let examples = report["examples"].as_array().unwrap();
            assert_eq!(examples.len(), config.matches("expect:").count());
        }
    }

    fn pin_servers(&self, config: &str) {
        let pin = json!({
            "sha256": "", "mcp": true, "holds": [], "tools": {}, "version": "", "description": "", "wants": [],
        });
        let config: Value = serde_saphyr::from_str(config).unwrap();
        let names = config["plugins"].as_object().unwrap().keys();
        let pins: Value = names.map(|name| (name.clone(), pin.clone())).collect();
        self.workspace.write("paddock.lock", json!({ "version": 2, "plugins": pins }).to_string());
    }

    fn try_file(&self, path: &str, text: &str, command: &str) -> Outcome {
        self.workspace.write(path, text);
        self.workspace.run(command.split(' ')).succeeds().never_says("warning:")
    }

    fn play(&mut self, console: &str) {
        for step in format!("\n{console}").split("\n$ ").skip(1) {
            let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
            if let Some(folder) = line.strip_prefix("cd ") {
                self.folder.push(folder);
                continue;
            }
            let code = line.split_once("# exits ").map_or(0, |(_, code)| code.parse().unwrap());
            let outcome = self.shell(line);
            let printed = format!("{}{}", outcome.stdout, outcome.stderr);
            assert_eq!(outcome.code, Some(code), "{line}\n{printed}");
            for expected in shown.lines() {
                assert!(printed.contains(expected), "{line}\nlacks {expected}:\n{printed}");
            }
            if code == 3 {
                let waiting = self.shell("paddock approvals list --json").succeeds().json();
                self.approval = waiting[0]["id"].as_str().unwrap().to_owned();
            }
        }
    }

    fn shell(&self, line: &str) -> Outcome {
        let program = line.split(' ').next().unwrap();
        let ends_here = PROGRAMS.contains(&program) && !line.contains(" serve");
        assert!(ends_here, "`{line}` belongs in an `sh` block");
        let paddock = self.workspace.command([""; 0]);
        let env = paddock.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("paddock() {{ \"$0\" \"$@\"; }}\n{line}"));
        shell.arg(paddock.get_program()).current_dir(&self.folder);
        shell.env_clear().envs(env).env("ID", &self.approval).stdin(Stdio::null());
        shell.output().unwrap().into()
    }
}

#[test]
fn every_block_does_what_its_page_says() {
    let model = ModelServer::start([]);
    for page in pages() {
        let mut reader = Reader::start(CONFIG, &model);
        for (info, text) in &page.blocks {
            println!("{}:\n{text}", page.path);
            match info.as_str() {
                "yaml" => {
                    reader = Reader::start(text, &model);
                    reader.load(text);
                }
                "yaml servers" => {
                    let reader = Reader::start(text, &model);
                    reader.pin_servers(text);
                    reader.load(text);
                }
                "yaml script" => {
                    let reader = Reader::start(CONFIG, &model);
                    let statuses = reader.try_file("script.yaml", text, "run Go --json").statuses();
                    assert!(statuses.iter().all(|status| status == "ok"), "{statuses:?}");
                }
                "yaml replies" => reader.workspace.write("script.yaml", text),
                "yaml skill" => drop(reader.try_file("skills/a.yaml", text, "skills list")),
                "yaml suite" => drop(reader.try_file("suite.yaml", text, "eval suite.yaml")),
                "yaml workflow" => {
                    reader.try_file("workflows/a.yaml", text, "run Go --workflow a");
                }
                "json" => drop(serde_json::from_str::<Value>(text).unwrap()),
                "console" => reader.play(text),
                "sh" => {
                    let name = text.lines().next().and_then(|line| line.strip_prefix("# "));
                    if let Some(name) = name.filter(|name| name.ends_with(".sh")) {
                        reader.workspace.write(name, text);
                    }
                }
                _ => {}
            }
        }
    }
}
