//! Skills as people write them, and those that must not load.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::Desk;
use crate::runs::assert_has;
use crate::support::Workspace;

const PDF: &str = "---
name: pdf-tools
description: Work with PDFs. Use when: the user wants to merge files
argument-hint: [file] [pages]
metadata: { version: 1.0 }
allowed-tools: Read Bash(git add:*)
---

# Merging
Keep the page order.
";

fn naming(prompt: &str) -> String {
    format!(
        "description: Greet\ntrigger: [greet]\ncontext_template: {{ system_prompt: '{prompt}' }}"
    )
}

#[test]
fn a_skill_folder_loads_however_it_was_saved() {
    let desk =
        Desk::new("").file("skills/office/pdf/SKILL.md", PDF).file("skills/README.md", "Ours");
    let clean = desk.request(&["Merge these PDFs"]);
    assert_has(
        clean.texts("system").concat(),
        "Use when: the user wants to merge files\n# Merging",
    );
    assert_eq!(clean.body["tools"].as_array().unwrap().len(), 3);

    let desk =
        desk.file("skills/office/pdf/SKILL.md", format!("\u{feff}\n{PDF}").replace('\n', "\r\n"));
    assert_eq!(desk.request(&["Merge these PDFs"]).body, clean.body);
    let desk = desk.file("skills/office/pdf/forms.md", "More");
    assert_has(desk.system(&["Merge these PDFs"]), "are in skills/office/pdf.");
}

#[test]
fn a_missing_folder_means_no_skills_and_another_can_be_configured() {
    let desk = Desk::new("context: { skills_dir: know-how/ }").file("skills/pdf/SKILL.md", PDF);
    desk.workspace.run(["skills", "list"]).succeeds().stderr_has("No skills").never_says("warning");
    let desk = desk.file("know-how/greet.yml", "description: Greet a visitor");
    assert_eq!(desk.workspace.skills_that_are("active"), ["greet"]);
}

#[test]
fn a_broken_skill_is_named_with_its_cause_and_the_others_load() {
    let huge = format!("description: {}", "a".repeat(1 << 20));
    let broken = [
        ("a/SKILL.md", "# No front matter", "a/SKILL.md: it must begin with a line `---`"),
        (
            "b/SKILL.md",
            "---\nlicense: MIT\ncontext_template: { rag: 1 }\n---",
            "b/SKILL.md, line 3",
        ),
        (
            "c.yaml",
            "description: C\ntriger: [c]",
            "c.yaml, line 2: unknown key `triger`; did you mean",
        ),
        ("d.yaml", "name: d", "d.yaml: it needs a `description`"),
        (
            "e.yaml",
            "description: E\ncontext_template: { rag_weight: 60 }",
            "`rag_weight` must be from 0",
        ),
        ("f.yaml", "name: ../f\ndescription: F", "f.yaml: `name` must be"),
        ("g.yaml", &huge, "g.yaml: it is larger than 1 MiB"),
        ("h.yaml", &naming("gone.md"), "h.yaml: `system_prompt` gone.md: cannot read it"),
        ("z.yaml", "name: pdf-tools\ndescription: Again", "is called `pdf-tools` too"),
    ];
    let desk = Desk::new("").file("skills/pdf/SKILL.md", PDF);
    let desk = broken
        .iter()
        .fold(desk, |desk, (file, text, _)| desk.file(&format!("skills/{file}"), text));
    let outcome = desk.workspace.run(["run", "Merge these PDFs"]).succeeds();
    broken.iter().for_each(|(_, _, cause)| assert_has(&outcome.stderr, cause));
    assert_eq!(desk.workspace.skills_that_are("active"), ["pdf-tools"]);
}

#[test]
fn a_misspelt_tool_is_pointed_out() {
    let skill = "description: A\ncontext_template: { tool_order: [serch_order] }";
    let desk = Desk::new("").file("skills/a.yaml", skill);
    desk.workspace.run(["skills", "list"]).succeeds().stderr_has("did you mean `search_order`?");
}

#[test]
fn a_prompt_that_is_outside_hidden_or_sealed_never_reaches_the_model() {
    let desk = Desk::new("hide: [private]\nplugins: { files: { hide: [drafts] } }\n# SECRET\n");
    let secrets = ["../outside.md", ".env", "private/a.md", "drafts/a.md", ".paddock/a.md"];
    let desk =
        secrets.iter().fold(desk, |desk, file| desk.file(file, "SECRET")).file("open.md", "OPEN");
    let desk = desk.file("skills/a.yaml", naming("./open.md"));
    assert_has(desk.system(&["greet"]), "OPEN");

    let links = [("../../outside.md", "skills/out.md"), ("../.env", "skills/env.md")];
    links.iter().for_each(|(end, link)| symlink(end, desk.workspace.path(link)).unwrap());
    let absolute = desk.workspace.path("../outside.md").canonicalize().unwrap();
    let others = ["paddock.yaml", absolute.to_str().unwrap(), "skills/out.md", "skills/env.md"];
    for prompt in secrets.iter().chain(&others) {
        desk.workspace.write("skills/a.yaml", naming(prompt));
        desk.workspace.run(["run", "greet"]).succeeds().stderr_has("skipped").never_says("SECRET");
    }
    // An evaluation works on copies, in which the link is a plain file.
    desk.workspace
        .write("suite.yaml", "cases: [{ name: a, task: greet, expect: { status: finished } }]");
    desk.workspace.run(["eval", "suite.yaml"]).succeeds();
    assert!(desk.server.requests().iter().all(|it| !it.body.to_string().contains("SECRET")));
}

#[test]
fn no_plugin_writes_a_skill_or_the_prompt_of_one() {
    let workspace = Workspace::new()
        .config("plugins: { files: { write: ['**'] } }\nrules: [{ action: write, then: allow }]");
    let write =
        |path: &str| workspace.call_tool("write_file", json!({ "path": path, "content": "x" }));
    write("skills/new.yaml").exits(1);
    assert!(!workspace.has("skills"));
    workspace.write("skills/a.yaml", naming("texts/a.md"));
    workspace.write("skills/b.yaml", naming("texts/missing.md"));
    workspace.write("texts/a.md", "Ours");
    for path in ["skills/a.yaml", "texts/a.md", "texts/missing.md", ".paddock/candidates/c.yaml"] {
        write(path).exits(1);
    }
    write("texts/other.md").succeeds();
    assert_eq!(workspace.read("texts/a.md"), "Ours");
}

#[test]
fn a_chat_picks_up_a_new_skill() {
    let desk = Desk::new("");
    let mut terminal = desk.workspace.terminal(["chat"]);
    terminal.exp_string("Ctrl-D").unwrap();
    desk.workspace.write("skills/pdf/SKILL.md", PDF);
    terminal.send_line("Merge these PDFs").unwrap();
    assert_has(&desk.server.request(0).body, "Keep the page order.");
}

#[test]
fn a_retired_skill_stops_loading_and_every_version_is_kept() {
    let desk = Desk::new("");
    for version in ["one", "two"] {
        desk.workspace.write("skills/pdf/SKILL.md", PDF);
        desk.workspace.write("skills/pdf/notes.md", version);
        desk.workspace
            .run(["skills", "retire", "pdf-tools"])
            .succeeds()
            .stderr_has("To bring it back");
    }
    assert!(!desk.system(&["Merge these PDFs"]).contains("pdf-tools"));
    assert_eq!(desk.workspace.skills_that_are("retired"), ["pdf-tools"; 2]);
    assert_eq!(desk.workspace.read("skills/.retired/1/pdf/notes.md"), "one");
    desk.workspace
        .run(["skills", "show", "pdf-tools"])
        .succeeds()
        .stdout_has(PDF)
        .stderr_has(".retired/2");
    desk.workspace.run(["skills", "retire", "pdf-tools"]).exits(2);
    desk.workspace
        .run(["skills", "show", "pdf-tool"])
        .exits(2)
        .stderr_has("did you mean `pdf-tools`?");
}

#[test]
fn a_skill_cannot_drive_the_terminal() {
    let desk =
        Desk::new("").file("skills/a/SKILL.md", "---\ndescription: \"A\\e[2J\"\n---\n\u{1b}[2J");
    desk.workspace.run(["skills", "list"]).stdout_has("active").never_says("\u{1b}");
    desk.workspace.run(["skills", "show", "a"]).succeeds().never_says("\u{1b}");
}

#[test]
fn a_release_keeps_its_skills_and_their_prompts_but_not_what_is_hidden_since() {
    let desk =
        Desk::new("").file("skills/a.yaml", naming("texts/a.md")).file("texts/a.md", "FIRST");
    desk.workspace.run(["release", "create", "one"]).succeeds();
    desk.workspace.run(["release", "promote", "one"]).succeeds();
    desk.workspace.write("texts/a.md", "SECOND");
    desk.workspace.skills(&["retire", "a"], 0);
    assert_has(desk.system(&["greet"]), "FIRST");
    desk.workspace.write("paddock.yaml", desk.workspace.read("paddock.yaml") + "hide: [texts]");
    assert!(!desk.system(&["greet"]).contains("FIRST"));
}
