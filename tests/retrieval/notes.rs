//! The standard `notes` plugin, and the example that uses it.

use std::fs;
use std::path::Path;

use paddock_agent::model::Tokenizer;
use serde_json::{Value, json};

use super::rag;
use crate::model_server::{ModelServer, Response};
use crate::runs::assert_has;
use crate::support::{Workspace, repository};

const TASK: &str = "Summarise the to-dos from the meetings of 9 to 13 June 2031 in a new note";
const SUMMARY: &str = "notes/summaries/2031-06-09-week.md";

fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        fs::copy(from, to).unwrap();
        return;
    }
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        copy(&entry.path(), &to.join(entry.file_name()));
    }
}

fn example() -> Workspace {
    let workspace = Workspace::new();
    for name in ["notes", "prompts", "paddock.yaml", "script.yaml"] {
        copy(&repository("examples/notes").join(name), &workspace.path(name));
    }
    workspace
}

/// The example's script, as a server would say it.
fn replies(workspace: &Workspace) -> Vec<Response> {
    fn call(call: &Value) -> (&str, Value) {
        (call["tool"].as_str().unwrap(), call["args"].clone())
    }
    let script: Vec<Value> = serde_saphyr::from_str(&workspace.read("script.yaml")).unwrap();
    let reply = |entry: &Value| match (entry.as_str(), entry["calls"].as_array()) {
        (Some(answer), _) => Response::answer(answer),
        (_, Some(calls)) => Response::calls(calls.iter().map(call)),
        _ => Response::calls([call(entry)]),
    };
    script.iter().map(reply).collect()
}

#[test]
fn the_example_writes_its_summary_once_the_diff_is_approved() {
    let workspace = example();
    workspace.task(TASK).exits(3);
    assert!(!workspace.has(SUMMARY));
    assert_has(workspace.ask(), "book the safety lab");
    workspace.answer(&["approve"]);
    assert!(workspace.resume().succeeds().statuses().iter().all(|status| status == "ok"));
    assert!(workspace.found("to-dos safety lab").contains(&SUMMARY.to_owned()));
}

#[test]
fn the_model_is_shown_every_source_and_to_do_in_under_3000_tokens_a_request() {
    let workspace = example();
    let server = ModelServer::start(replies(&workspace));
    let scripted = "\nmodel: { provider: script, script: script.yaml }\n";
    let config = workspace.read("paddock.yaml");
    workspace.write("paddock.yaml", config.replace(scripted, &format!("\n{}", server.config(""))));
    workspace.task(TASK).exits(3);
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();

    let [searched, read] = [1, 2].map(|step| server.request(step).texts("tool").concat());
    let summary = workspace.read(SUMMARY);
    let items: Vec<_> = summary.lines().filter_map(|line| line.strip_suffix(')')).collect();
    assert_eq!(items.len(), 6);
    for item in items {
        let (to_do, source) = item.split_once(": ").unwrap().1.split_once(" (").unwrap();
        assert_has(&searched, source);
        assert_has(&read, to_do);
        assert_has(workspace.read(source), to_do);
    }

    let (requests, tokenizer) = (server.requests(), Tokenizer::default());
    assert!(requests.iter().all(|request| !request.body.to_string().contains("bonus")));
    let tokens: usize = requests.iter().map(|request| tokenizer.count_body(&request.body)).sum();
    let mean = tokens / requests.len();
    println!("{mean} tokens a request, over {} requests", requests.len());
    assert!(mean <= 3000, "{mean} tokens a request");
}

fn granted(grants: &str) -> Workspace {
    let rules = "rules: [{ action: write, then: allow }]";
    Workspace::new().config(&format!("{}plugins: {{ notes: {{ {grants} }} }}\n{rules}", rag("")))
}

#[test]
fn a_search_gives_the_best_of_what_the_plugin_may_read() {
    let workspace = granted("read: [notes/open/**]").file("notes/open/a.md", "one kettle of many");
    (0..5).for_each(|n| workspace.write(&format!("notes/{n}.md"), "kettle kettle"));
    let search = workspace.call_tool("search_notes", json!({ "query": "kettle", "limit": 1 }));
    search.succeeds().stdout_has("notes/open/a.md").never_says("kettle kettle");
}

#[test]
fn a_note_is_created_updated_read_and_archived() {
    let workspace = granted("write: [notes/**]");
    let path = "notes/june/a.md";
    let create = json!({ "path": path, "content": "# A\none\n# B\ntwo" });
    workspace.call_tool("create_note", create.clone()).succeeds();
    workspace.call_tool("create_note", create).exits(1).stdout_has("already exists");
    let more = json!({ "path": path, "heading": "A", "content": "more", "append": true });
    workspace.call_tool("update_note", more).succeeds();
    let section = workspace.call_tool("read_note", json!({ "path": path, "heading": "a" }));
    assert_eq!(section.succeeds().json()["final_answer"], "# A\none\nmore");
    workspace.call_tool("archive_note", json!({ "path": path })).succeeds();
    assert_eq!(workspace.read("notes/archive/june/a.md"), "# A\none\nmore\n\n# B\ntwo\n");
    assert!(!workspace.has(path));
}

#[test]
fn the_plugin_changes_nothing_without_a_write_grant() {
    let workspace = granted("read: [notes/**]").file("notes/a.md", "one");
    workspace.call_tool("update_note", json!({ "path": "notes/a.md", "content": "x" })).exits(1);
    workspace.call_tool("archive_note", json!({ "path": "notes/a.md" })).exits(1);
    assert_eq!(workspace.read("notes/a.md"), "one");
}
