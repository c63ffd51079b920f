//! `plugin login`

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::json;

use super::{ALLOW_CALLS, PYTHON, Remote};
use crate::runs::assert_has;
use crate::site::Site;
use crate::support::{Outcome, Workspace};

const TOKENS: &str = ".paddock/tokens/it.json";

/// Signs in, with a browser that agrees at once.
fn sign_in(workspace: &Workspace) -> Outcome {
    let mut command = workspace.command(["plugin", "login", "it"]);
    let mut login = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stderr = String::new();
    for line in BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap) {
        if line.trim().starts_with("http") {
            let browse = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])";
            Command::new(PYTHON).args(["-c", browse, line.trim()]).env_clear().status().unwrap();
        }
        stderr += &line;
    }
    let mut output = login.wait_with_output().unwrap();
    output.stderr = stderr.into();
    output.into()
}

#[test]
fn tokens_are_stored_for_the_user_alone_and_refreshed() {
    let remote = Remote::start(json!({ "oauth": true }));
    let workspace = remote.workspace("", ALLOW_CALLS);
    workspace.run(["plugin", "list"]).stdout_has("paddock plugin login it");
    sign_in(&workspace).succeeds().stdout_has("Does count.").never_says("-token-");
    assert_eq!(workspace.path(TOKENS).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_has(workspace.result_of("count", json!({})), "call 1");

    remote.set(json!({ "oauth": true, "revoked": "access-token-1" }));
    assert_has(workspace.result_of("count", json!({})), "call 2");
    assert_has(workspace.read(TOKENS), "refresh-token-2");
    assert!(!workspace.has_recorded("-token-"));
    std::fs::remove_dir_all(workspace.path(".paddock")).unwrap();
    sign_in(&workspace).succeeds();
    assert_eq!(workspace.read(".paddock/.gitignore"), "*\n");
    workspace.run(["plugin", "remove", "it"]).succeeds();
    assert!(!workspace.has(TOKENS));
}

#[test]
fn tokens_do_not_follow_the_name_to_another_server() {
    let (first, second) = (
        Remote::start(json!({ "oauth": true })),
        Remote::start(json!({ "key": "access-token-1" })),
    );
    let workspace = first.workspace("", "");
    sign_in(&workspace).succeeds();
    workspace.set_config(&format!("plugins: {{ {} }}\n{ALLOW_CALLS}", second.entry("")));
    assert_has(workspace.result_of("count", json!({})), "needs a sign-in");
}

#[test]
fn a_clients_secret_goes_only_where_it_went_first() {
    let remote = Remote::start(json!({ "oauth": true }));
    let oauth = "oauth: { client_id: mine, client_secret_env: SECRET }";
    let config = format!("plugins: {{ it: {{ mcp: {{ url: '{}', {oauth} }} }} }}", remote.url());
    let workspace = Workspace::new().config(&config).env("SECRET", "the-clients-secret");
    sign_in(&workspace).succeeds();
    sign_in(&workspace).succeeds();
    remote.set(json!({ "oauth": true, "endpoints": { "token_endpoint": format!("{}/other", remote.origin) } }));
    sign_in(&workspace).exits(1).stderr_has("now wants the client's secret sent to");
}

#[test]
fn a_private_address_that_the_server_supplies_needs_a_grant() {
    let other = Site::start();
    let endpoints = json!({ "registration_endpoint": other.url("/register") });
    let remote = Remote::start(json!({ "oauth": true, "endpoints": endpoints }));
    sign_in(&remote.workspace("", "")).exits(1).stderr_has("cannot sign in");
    remote.set(json!({ "oauth": true, "issuer": other.url("") }));
    sign_in(&remote.workspace("", ""));
    assert!(other.visits().is_empty());

    remote.set(json!({ "oauth": true, "endpoints": endpoints }));
    sign_in(&remote.workspace(&format!("http: [{}]", other.grant()), ""));
    assert_eq!(other.lines(), ["POST /register"]);
}
