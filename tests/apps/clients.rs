//! Clients that are generated from `/openapi.json`, and schemathesis. `.ci/install` puts the
//! generators in the folder `PADDOCK_TEST_CLIENTS`.

use std::env;
use std::process::Command;

use serde_json::json;

use crate::model_server::{ModelServer, Response};
use crate::runs::{with_script, with_server};
use crate::service::{SHOP, Server, refund, text};
use crate::support::{Outcome, Workspace};

/// Runs `script` in the workspace, with the server's address and tokens in its environment.
fn sh(workspace: &Workspace, server: &Server, script: &str) -> Outcome {
    let tools = env::var("PADDOCK_TEST_CLIENTS").expect("set PADDOCK_TEST_CLIENTS");
    let path = format!(
        "{tools}/python/bin:{tools}/node_modules/.bin:{tools}/node/bin:{}",
        env::var("PATH").unwrap()
    );
    let mut command = Command::new("sh");
    command.args(["-ec", script]).current_dir(workspace.path("")).env_clear();
    command.env("PATH", path).env("TOOLS", tools).env("HOME", workspace.path(".."));
    command.env("PADDOCK_URL", format!("http://{}", server.stranger.address));
    command
        .env("RUN_TOKEN", text(&server.tokens["run"]))
        .env("APPROVE_TOKEN", text(&server.tokens["approve"]));
    command.output().unwrap().into()
}

fn try_example(language: &str, script: &str) {
    let workspace = with_script(json!([refund(), r#"{"refunded": 20}"#]), SHOP).orders();
    let workspace = workspace.folder(".", &format!("examples/clients/{language}"));
    let ran = sh(&workspace, &Server::start(&workspace), script).succeeds();
    ran.stdout_has(r#"{"refunded": 20}"#).stdout_has("Refunded: 20");
}

#[test]
#[ignore = "needs openapi-python-client"]
fn the_python_example_runs_on_a_generated_client() {
    // The generator does not know the media type of the metrics.
    let script = "openapi-python-client generate --url $PADDOCK_URL/openapi.json --meta none >log 2>&1
        grep WARNING log | grep -v /metrics && exit 1
        ruff check --select E,F,I --line-length 110 refund.py; mypy --strict --follow-imports silent refund.py; python refund.py";
    try_example("python", script);
}

#[test]
#[ignore = "needs openapi-typescript"]
fn the_typescript_example_runs_on_a_generated_client() {
    let script = "ln -s $TOOLS/node_modules; openapi-typescript $PADDOCK_URL/openapi.json --output paddock.d.ts
        tsc --noEmit --strict --module nodenext --target esnext refund.mts; node refund.mts";
    try_example("typescript", script);
}

#[test]
#[ignore = "needs schemathesis"]
fn schemathesis_finds_nothing() {
    let model = ModelServer::with(|_| Response::answer("Done."));
    let workspace = with_server(
        &model,
        "serve: { unauthorized_per_minute: 100000, requests_per_minute: 100000 }",
    );
    let server = Server::start(&workspace);
    // `/v1/changes` never ends. JSON Schema cannot say that a skill must exist, or that a cursor must be ours,
    // so a valid request may be refused.
    let script = "for token in $RUN_TOKEN $APPROVE_TOKEN; do
        schemathesis run $PADDOCK_URL/openapi.json --header \"Authorization: Bearer $token\" --seed 1 --max-examples 25 \
            --checks all --exclude-checks positive_data_acceptance --exclude-path /v1/changes --no-color; done";
    sh(&workspace, &server, script).succeeds();
}
