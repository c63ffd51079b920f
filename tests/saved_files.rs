//! Each file that people write, as their editors save it and under names in their own scripts.

use serde_json::Value;

use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, with_server};
use crate::support::{Workspace, guest};

/// Each holds a word in capitals that must reach the model or the report. `NAME` varies.
const FILES: [(&str, &str); 9] = [
    ("prompts/NAME.md", "Be brief.\nPROMPT 简短。\n"),
    ("shots/NAME.md", "Where is the parcel?\nEXAMPLE\n"),
    ("notes/NAME.md", "---\ntags: post\n---\n# Parcel\nThe parcel left.\nNOTE\n"),
    (
        "skills/NAME/SKILL.md",
        "---\ndescription: Use when: asked\ntrigger: parcel\n---\nLook.\nMARKDOWN\n",
    ),
    (
        "skills/NAME2.yaml",
        "description: Chase\ntrigger:\n  - parcel\ninstructions: |\n  Look.\n  YAML\n",
    ),
    (
        "workflows/NAME.yaml",
        "stages:\n  - name: NAME\n    tools: []\n    instruction: |\n      Look.\n      STAGE\n",
    ),
    ("NAME.script.yaml", "- answer: |\n    Here.\n    SCRIPT\n"),
    ("NAME.paddock.yaml", "model:\n  script: NAME.script.yaml\nplugins:\n  NAME:\n"),
    (
        "NAME.yaml",
        "cases:\n  - name: NAME\n    task: Go\n    expect:\n      answer:\n        contains:\n          - SCRIPT\n",
    ),
];
const CONTEXT: &str = "context:\n  system_prompt: prompts/NAME.md\n  examples_dir: shots\n  rag:\n    sources: [notes]\n";

type Save = fn(&str) -> String;

const HABITS: [(&str, Save); 4] = [
    ("BOM", |text| format!("\u{feff}{text}")),
    ("CRLF", |text| text.replace('\n', "\r\n")),
    ("blank lines", |text| format!("\n\n{text}\n\n")),
    ("all at once", |text| format!("\u{feff}\n{text}\n").replace('\n', "\r\n")),
];

/// Reads every file, saved by `save`. Gives the words that the model was sent, and the script's.
fn read_all(name: &str, save: Save) -> String {
    let server = ModelServer::with(|_| Response::answer("Done."));
    let workspace = with_server(&server, &CONTEXT.replace("NAME", name));
    let resave = |path: &str| workspace.write(path, save(&workspace.read(path)));
    let named = |text: &str| text.replace("NAME", name);
    FILES.iter().for_each(|(path, text)| workspace.write(&named(path), save(&named(text))));
    workspace.write(&named("plugins/NAME.wasm"), guest("greeter"));
    let scripted = |words: &[&str]| {
        let words = [words, &["--json", "--config", "NAME.paddock.yaml"]].concat();
        workspace.run(words.into_iter().map(named)).succeeds().never_says("warning:").json()
    };

    scripted(&["eval", "NAME.yaml", "--save", "NAME.json"]);
    [&*named("NAME.json"), "paddock.lock", "paddock.yaml"].into_iter().for_each(resave);
    scripted(&["eval", "NAME.yaml", "--baseline", "NAME.json"]);
    let answer = scripted(&["run", "Go"])["final_answer"].take();
    workspace
        .run(["run", "Where is the parcel?", "--workflow", name])
        .succeeds()
        .never_says("warning:");
    words(&server, &answer)
}

/// Without what differs by right: a file's version and time, and the amount of white space.
fn words(server: &ModelServer, answer: &Value) -> String {
    let request = server.request(0);
    let text = [request.texts("system"), request.texts("user"), Vec::from_iter(answer.as_str())];
    let text = text.concat().join("\n");
    assert!(!text.contains(['\r', '\u{feff}']), "{text:?}");
    let words = text.split_whitespace().filter(|word| !word.contains("=\""));
    words.collect::<Vec<_>>().join(" ")
}

fn assert_all_arrive(words: &str) {
    for word in ["PROMPT 简短。", "EXAMPLE", "NOTE", "MARKDOWN", "YAML", "STAGE", "SCRIPT"] {
        assert_has(words, word);
    }
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let clean = read_all("plain", str::to_owned);
    assert_all_arrive(&clean);
    for (habit, save) in HABITS {
        assert_eq!(read_all("plain", save), clean, "{habit}");
    }
}

#[test]
fn a_name_may_be_in_any_script() {
    // Hindi and Thai need marks that are no letters, as does whatever macOS has decomposed.
    for name in ["查 订单", "हिन्दी-น้ำ-cafe\u{301}"] {
        assert_all_arrive(&read_all(name, str::to_owned));
    }
}

#[test]
fn a_file_in_another_encoding_is_named_with_the_cure() {
    let utf16 = b"\xff\xfe-\0 \0a\0";
    for (config, path, command) in [
        ("model: { script: a.yaml }", "a.yaml", "run Go"),
        ("model: { script: s.yaml }\ncontext: { system_prompt: a.md }", "a.md", "run Go"),
        ("model: { script: s.yaml }\ncontext: { examples_dir: shots }", "shots/a.md", "run Go"),
        ("model: { script: s.yaml }", "workflows/a.yaml", "run Go --workflow a"),
        ("context: { rag: { sources: [notes] } }", "notes/a.md", "index"),
        ("", "skills/a/SKILL.md", "skills list"),
        ("", "suite.yaml", "eval suite.yaml"),
        ("", "base.json", "eval suite.yaml --baseline base.json"),
        ("", "paddock.lock", "tools"),
    ] {
        let workspace = Workspace::new().config(config).file("s.yaml", "[Done]").file(path, utf16);
        workspace.run(command.split(' ')).stderr_has(path).stderr_has("save it as UTF-8");
    }
}
