//! `paddock.lock`.

use std::fs::{self, File};
use std::process::Stdio;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Outcome, Stub, Workspace, guest};

fn pinned_greeter() -> Workspace {
    let workspace = Workspace::new().config("plugins: { calc: }").guest("greeter");
    assert_eq!(workspace.tools(), ["calculate", "greet"]);
    workspace
}

fn lock(workspace: &Workspace) -> Value {
    serde_json::from_str(&workspace.read("paddock.lock")).unwrap()
}

#[test]
fn a_first_load_pins_the_digest_and_the_tool_names() {
    let lock = lock(&pinned_greeter());
    assert_eq!(lock["version"], 1);
    assert_eq!(lock["plugins"].as_object().unwrap().len(), 1);
    assert_eq!(lock["plugins"]["greeter"]["sha256"], hex::encode(Sha256::digest(guest("greeter"))));
    assert_eq!(lock["plugins"]["greeter"]["holds"], json!(["greet"]));
}

#[test]
fn a_changed_file_is_withheld_until_it_is_accepted() {
    let workspace = pinned_greeter();
    let before = lock(&workspace);
    workspace.write("plugins/greeter.wasm", guest("greeter_v2"));
    let outcome = workspace.run(["tools", "--json"]).stderr_has("paddock plugin accept greeter");
    assert_eq!(outcome.names(), ["calculate"]);
    assert_eq!(lock(&workspace), before);

    workspace
        .run(["plugin", "accept", "greeter"])
        .succeeds()
        .stdout_has("- description of greet: Greets someone.")
        .stdout_has("+ description of greet: Greets someone warmly.")
        .stdout_has("+ tool farewell")
        .stdout_has("+ wants read contacts/**");
    assert_eq!(workspace.tools(), ["calculate", "greet", "farewell"]);
}

#[test]
fn a_change_that_keeps_the_size_and_time_is_still_seen() {
    let version = |answer| Stub::answering(answer).tool("a", "").wasm();
    let workspace = Workspace::new().config("").file("plugins/one.wasm", version("1"));
    let path = workspace.path("plugins/one.wasm");
    // Only a file that has been still for two seconds has its digest remembered.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    assert_eq!(workspace.tools(), ["a"]);
    assert!(workspace.has(".paddock/plugins-1.json"));

    let modified = path.metadata().unwrap().modified().unwrap();
    fs::write(&path, version("2")).unwrap();
    File::open(&path).unwrap().set_modified(modified).unwrap();
    assert_eq!(workspace.tools(), [""; 0]);
}

#[test]
fn a_pin_outlasts_a_missing_or_half_copied_file() {
    let workspace = pinned_greeter();
    fs::remove_file(workspace.path("plugins/greeter.wasm")).unwrap();
    workspace.run(["tools"]).succeeds().stderr_has("pinned but missing");
    workspace.write("plugins/greeter.wasm", &guest("greeter_v2")[..1000]);
    workspace.run(["plugin", "accept", "greeter"]).exits(1).stderr_has("is skipped");
    workspace.write("plugins/greeter.wasm", guest("greeter_v2"));
    assert_eq!(workspace.tools(), ["calculate"]);
    workspace.write("plugins/greeter.wasm", guest("greeter"));
    assert_eq!(workspace.tools(), ["calculate", "greet"]);
}

#[test]
fn the_same_file_with_other_tools_than_were_pinned_is_withheld() {
    let workspace = pinned_greeter();
    workspace
        .write("paddock.lock", workspace.read("paddock.lock").replace("\"greet\"", "\"wave\""));
    assert_eq!(workspace.tools(), ["calculate"]);
}

#[test]
fn a_damaged_or_newer_lock_stops_everything_and_is_left_as_it_is() {
    let workspace = pinned_greeter();
    let good = workspace.read("paddock.lock");
    workspace.write("plugins/greeter.wasm", guest("greeter_v2"));
    workspace.write("new.wasm", guest("probe"));
    for (text, words) in [
        (String::new(), "damaged"),
        (good[..good.len() / 2].to_owned(), "damaged"),
        (format!("<<<<<<< HEAD\n{good}"), "damaged"),
        (good.replace("plugins", "plugin"), "damaged"),
        (r#"{ "version": 3, "pins": [] }"#.to_owned(), "upgrade Paddock"),
    ] {
        workspace.write("paddock.lock", &text);
        for command in
            ["tools", "plugin accept greeter", "plugin add new.wasm", "plugin remove greeter"]
        {
            workspace.run(command.split(' ')).exits(2).stderr_has(words);
        }
        workspace.run(["plugin", "inspect", "greeter"]).succeeds().stderr_has(words);
        assert_eq!(workspace.read("paddock.lock"), text);
        assert!(!workspace.has("plugins/new.wasm"));
    }
}

#[test]
fn a_lock_that_was_checked_out_on_windows_works_and_is_not_rewritten() {
    let workspace = pinned_greeter();
    let text = format!("\u{feff}{}", workspace.read("paddock.lock").replace('\n', "\r\n"));
    workspace.write("paddock.lock", &text);
    assert_eq!(workspace.tools(), ["calculate", "greet"]);
    assert_eq!(workspace.read("paddock.lock"), text);
}

#[test]
fn a_plugin_that_cannot_be_pinned_is_not_offered() {
    let workspace = pinned_greeter().guest("probe");
    fs::remove_dir_all(workspace.path(".paddock")).unwrap();
    workspace.write(".paddock", "a file in the folder's place");
    let outcome = workspace.run(["tools", "--json"]).succeeds().stderr_has("cannot be pinned");
    assert_eq!(outcome.names(), ["calculate", "greet"]);
}

#[test]
fn processes_that_pin_at_once_lose_no_pin() {
    let workspace = Workspace::new().config("");
    let names: Vec<String> = (0..8).map(|index| format!("p{index}")).collect();
    let start = |name: &String| {
        let file = format!("{name}.wasm");
        workspace.write(&file, Stub::answering(name).tool(name, "").wasm());
        let mut command = workspace.command(["plugin", "add", &file]);
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in names.iter().map(start).collect::<Vec<_>>() {
        Outcome::from(child.wait_with_output().unwrap()).succeeds();
    }
    let lock = lock(&workspace);
    for name in &names {
        assert_eq!(lock["plugins"][name]["holds"], json!([name]));
    }
}
