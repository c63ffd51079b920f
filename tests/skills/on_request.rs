//! Skills that the model loads itself, their files, and the folders of other agents.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::Desk;
use crate::runs::{assert_has, with_script};
use crate::support::Workspace;

const LINEAR: &str = "---\ndescription: Manage issues in Linear\n---\nAlways name the team.";

fn loading(name: &str, file: Option<&str>) -> Value {
    let args = file.map_or(json!({ "name": name }), |file| json!({ "name": name, "file": file }));
    json!({ "tool": "host_load_skill", "args": args })
}

#[test]
fn the_model_sees_names_and_descriptions_and_pays_nothing_without_skills() {
    let desk = Desk::new("");
    let bare = desk.request(&["Explain linear regression"]).body;
    assert!(!bare.to_string().contains("skill"), "{bare}");

    let manual = "description: Deploy\ndisable-model-invocation: true";
    let desk = desk.file(".agents/skills/linear/SKILL.md", LINEAR).file("skills/ship.yaml", manual);
    let request = desk.request(&["Explain linear regression"]);
    let system = request.texts("system").concat();
    assert_has(&system, "- linear: Manage issues in Linear");
    assert!(!system.contains("name the team") && !system.contains("Deploy"), "{system}");
    assert_has(&request.body["tools"], "host_load_skill");
    assert_has(desk.system(&["/linear close ABC-1"]), "Always name the team.");
    assert_eq!(desk.request(&["Explain linear regression", "--no-skills"]).body, bare);
}

#[test]
fn it_loads_a_skill_and_reads_its_files_with_no_grant() {
    let replies = json!([
        loading("linear", None),
        loading("linear", Some("docs/teams.md")),
        loading("linaer", None),
        loading("ship", None),
        "Done.",
    ]);
    let workspace = with_script(replies, "")
        .file(".claude/skills/linear/SKILL.md", LINEAR)
        .file(".claude/skills/linear/docs/teams.md", "\u{feff}Core\r\nWeb")
        .file(".claude/skills/linear/.env", "")
        .file("skills/ship.yaml", "description: Deploy\ndisable-model-invocation: true");
    assert_eq!(workspace.task("Go").succeeds().statuses(), ["ok", "ok", "error", "error"]);
    let told = workspace.observations();
    assert!(told[0].ends_with("Always name the team.\n\nIts files: docs/teams.md"), "{told:?}");
    assert_eq!(told[1], "Core\nWeb");
    assert_has(&told[2], "The nearest names are: linear");
    fs::remove_dir_all(workspace.path(".claude/skills/linear/docs")).unwrap();
    workspace.run(["runs", "replay", "last"]).succeeds();
    assert_eq!(workspace.run(["run", "Go", "--no-skills", "--json"]).statuses()[..2], ["error"; 2]);
}

#[test]
fn nothing_outside_its_folder_or_hidden_is_read_not_even_from_a_release() {
    let refused = [
        "../other/a.md",
        "../../notes.md",
        "/notes.md",
        ".env",
        "deploy.pem",
        "private/a.md",
        "ruled.md",
        "suite.yaml",
        "to-notes.md",
        "to-env.md",
        "to-private.md",
        "to-other/a.md",
    ];
    let files = refused.iter().chain(&["to-open.md"]).map(|file| loading("linear", Some(file)));
    let replies: Vec<_> = files.chain([loading("linear", None), json!("Done.")]).collect();
    let config = "hide: ['**/private']\n\
        rules: [{ action: read, when: \"path.endsWith('ruled.md')\", then: deny }]";
    let workspace = with_script(json!(replies), config)
        .file("skills/linear/SKILL.md", LINEAR)
        .file("skills/linear/open.md", "OPEN");
    for file in refused[..8].iter().filter(|file| !file.starts_with('/')) {
        workspace.write(&format!("skills/linear/{file}"), "SECRET");
    }
    for (target, link) in [
        ("../../notes.md", "to-notes.md"),
        (".env", "to-env.md"),
        ("private/a.md", "to-private.md"),
        ("../other", "to-other"),
        ("open.md", "to-open.md"),
    ] {
        symlink(target, workspace.path(&format!("skills/linear/{link}"))).unwrap();
    }
    let check = || {
        workspace.task("Go").succeeds().never_says("SECRET");
        let told = workspace.observations();
        told[..12].iter().for_each(|told| assert_has(told, "has no such file"));
        assert_eq!(told[12], "OPEN");
        assert!(told[13].ends_with("Its files: open.md, to-open.md"), "{told:?}");
    };
    check();
    workspace.run(["release", "create", "one"]).succeeds();
    workspace.run(["release", "promote", "one"]).succeeds();
    fs::remove_dir_all(workspace.path("skills")).unwrap();
    check();
}

#[test]
fn loading_one_narrows_the_tools_and_grants_nothing() {
    let calculate = |sum: &str| json!({ "tool": "calculate", "args": { "expression": sum } });
    let read = json!({ "tool": "read_file", "args": { "path": "salary.md" } });
    let replies = json!([calculate("1"), loading("pay", None), calculate("2"), read, "Done."]);
    let workspace = with_script(replies, "plugins: { calc: , files: { read: [notes] } }")
        .file("skills/pay.yaml", "description: Salaries\nallowed-tools: read_file")
        .file("salary.md", "90,000");
    assert_eq!(workspace.task("Go").statuses(), ["ok", "ok", "error", "denied"]);
}

#[test]
fn a_long_list_is_cut_to_the_budget() {
    let desk = Desk::new("context: { max_context_tokens: 4000 }");
    for number in 0..300 {
        let skill = format!("description: {}", format!("Topic{number} and more. ").repeat(30));
        desk.workspace.write(&format!("skills/number-{number}.yaml"), skill);
    }
    desk.workspace.write("skills/zoo.yaml", "description: Feed the giraffes");
    let task = "Tell me how tall giraffes grow in the wild";
    desk.workspace.run(["run", task]).succeeds().stderr_has("the list of skills has room for");
    assert_has(desk.server.request(0).texts("system").concat(), "- zoo\n- number-");
}

#[test]
fn the_folders_of_other_agents_are_searched_once_and_are_read_only() {
    let config = "hide: [.cursor, private]\nplugins: { files: { write: ['**'] } }\n\
        rules: [{ action: write, then: allow }]";
    let workspace = Workspace::new()
        .config(config)
        .file(".agents/skills/linear/SKILL.md", LINEAR)
        .file(".claude/settings.json", "{}")
        .file(".cursor/skills/hidden/SKILL.md", LINEAR);
    symlink("../.agents/skills", workspace.path(".claude/skills")).unwrap();
    workspace.run(["skills", "list"]).succeeds().never_says("warning");
    workspace.write("private/SKILL.md", LINEAR);
    symlink("../../private", workspace.path(".agents/skills/linked")).unwrap();
    assert_eq!(workspace.skills_that_are("active"), ["linear"]);

    let write =
        |path: &str| workspace.call_tool("write_file", json!({ "path": path, "content": "x" }));
    write(".agents/skills/linear/SKILL.md").exits(1);
    write(".github/skills/new/SKILL.md").exits(1);
    write(".github/workflows/ci.yml").succeeds();
    assert_eq!(workspace.read(".agents/skills/linear/SKILL.md"), LINEAR);
}
