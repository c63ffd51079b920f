//! Prompts, examples, skills, workflows, suites and notes.

use serde_json::json;

use super::{KIB, MIB, both_sides, list, padded};
use crate::runs::with_script;
use crate::support::{Outcome, Workspace};

const SKILL: &str = "description: Greet a visitor";
const STAGE: &str = "instruction: Do it., tools: []";
const SUITE: &str = "cases: [{ name: a, task: Go, replies: [Done], expect: { max_calls: 0 } }]";

fn agent(config: &str) -> Workspace {
    with_script(json!(vec!["Done"; 32]), config)
}

fn skill(yaml: &str) -> Outcome {
    agent("").file("skills/greet.yaml", yaml).run(["skills", "list"])
}

fn workflow(yaml: &str) -> Outcome {
    let workspace = agent("loop: { max_iterations: 32 }").file("workflows/flow.yaml", yaml);
    workspace.run(["run", "Go", "--workflow", "flow"])
}

#[test]
fn the_system_prompt_and_the_script() {
    both_sides(4 * MIB, "larger than 4 MiB", |bytes| {
        let workspace = agent("context: { system_prompt: a.md }");
        workspace.file("a.md", padded("Be brief.", bytes)).task("Go")
    });
    both_sides(16 * MIB, "larger than 16 MiB", |bytes| {
        agent("").file("script.json", padded("[Done]", bytes)).task("Go")
    });
}

#[test]
fn examples() {
    let agent = || agent("context: { examples_dir: shots }");
    both_sides(64 * KIB, "larger than 64 KiB", |bytes| {
        agent().file("shots/a.md", padded("Hello", bytes)).task("Go")
    });
    both_sides(1000, "over 1000 examples", |count| {
        (0..count).fold(agent(), |it, n| it.file(&format!("shots/{n}.md"), "Hello")).task("Go")
    });
}

#[test]
fn a_skill() {
    both_sides(MIB, "larger than 1 MiB", |bytes| skill(&padded(SKILL, bytes)));
    both_sides(64, "`name` must be 1 to 64", |n| {
        skill(&format!("{SKILL}\nname: {}", "名".repeat(n)))
    });
    both_sides(4096, "1 to 4096 characters", |n| {
        skill(&format!("description: {}", "字".repeat(n)))
    });
    let triggers = |list: String| skill(&format!("{SKILL}\ntrigger: [{list}]"));
    both_sides(100, "up to 100 phrases", |count| triggers(list(count, |n| format!("word{n}"))));
    both_sides(200, "up to 200 characters", |length| triggers("字".repeat(length)));
}

#[test]
fn the_skills_folder() {
    both_sides(3, "too deep", |folders| {
        let path = format!("skills/{}greet/skill.yaml", "a/".repeat(folders));
        agent("").file(&path, SKILL).run(["skills", "list"])
    });
    both_sides(2000, "only the first 2000 entries", |count| {
        let filled = (0..count).fold(agent(""), |it, n| it.file(&format!("skills/{n}.txt"), ""));
        filled.run(["skills", "list"])
    });
}

#[test]
fn a_workflow() {
    let stages =
        |count| format!("stages: [{}]", list(count, |n| format!("{{ name: s{n}, {STAGE} }}")));
    both_sides(MIB, "larger than 1 MiB", |bytes| workflow(&padded(&stages(1), bytes)));
    both_sides(32, "1 to 32 `stages`", |count| workflow(&stages(count)));
    both_sides(40, "1 to 40 characters", |length| {
        workflow(&format!("stages: [{{ name: {}, {STAGE} }}]", "名".repeat(length)))
    });
}

#[test]
fn a_suite_and_its_copy() {
    both_sides(MIB, "larger than 1 MiB", |bytes| {
        agent("").file("suite.yaml", padded(SUITE, bytes)).run(["eval", "suite.yaml"])
    });
    let workspace = agent("plugins: { files: { read: [data] } }").file("suite.yaml", SUITE);
    workspace.sparse("data/a", 256 * MIB + 1);
    workspace.run(["eval", "suite.yaml"]).exits(2).stderr_has("256 MiB");
    workspace.run(["eval", "suite.yaml", "--repeat", "101"]).exits(2).stderr_has("100");
    workspace.sparse("data/a", MIB);
    workspace.run(["eval", "suite.yaml"]).succeeds();
}

#[test]
fn a_release() {
    both_sides(64 * MIB, "or 64 MiB", |bytes| {
        let workspace = agent("");
        workspace.sparse("prompts/a.md", bytes);
        workspace.run(["release", "create"])
    });
}

#[test]
fn an_indexed_file() {
    both_sides(4 * MIB, "larger than 4 MiB", |bytes| {
        let workspace = agent("context: { rag: { sources: [notes] } }");
        workspace.file("notes/a.txt", padded("Hello", bytes)).run(["index"])
    });
}
