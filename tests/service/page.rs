//! The web page. `tests/page/walk.js` drives the browser.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::{Server, shop};
use crate::runs::{assert_has, with_server};
use crate::service::Puppet;
use crate::site::Site;
use crate::support::{Outcome, names_in, repository};

const SOURCES: &str = "host/cli/assets/page";

fn files_in(folder: &str) -> Vec<String> {
    let paths = names_in(folder).into_iter().map(|name| format!("{folder}/{name}"));
    paths.flat_map(|it| if repository(&it).is_dir() { files_in(&it) } else { vec![it] }).collect()
}

#[test]
fn every_file_of_the_page_is_in_the_binary() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    for file in files_in(SOURCES) {
        let kind = match file.rsplit('.').next().unwrap() {
            "js" => "text/javascript",
            "css" => "text/css",
            "svg" => "image/svg+xml",
            _ => continue,
        };
        let reply = server.stranger.get(&file.replace(SOURCES, "/assets")).is(200);
        assert_has(reply.header("content-type").unwrap(), kind);
        assert_eq!(reply.text(), fs::read_to_string(repository(&file)).unwrap());
    }
}

#[test]
#[ignore = "needs Chromium, and `npm install` in tests/page"]
fn a_person_walks_through_every_screen() {
    let (model, site) = (Puppet::start(), Site::start());
    let config = format!(
        "
        project: customer-service
        context: {{ max_context_tokens: 4096 }}
        loop: {{ surge_factor: 0 }}
        plugins: {{ files: {{ write: [notes] }}, probe: {{ http: [{}] }} }}
        rules: [{{ action: call, tool: refund_order, when: args.amount > 50, then: ask, reason: A refund over $50 needs a person }}]
        ",
        site.grant()
    );
    let workspace = with_server(&model.server, &config)
        .orders()
        .guest("probe")
        .file("notes/returns.md", fs::read(repository("tests/page/returns.md")).unwrap())
        .file(
            "workflows/two.yaml",
            "stages: [{ name: find, instruction: A. }, { name: tell, instruction: B. }]",
        );
    let server = Server::start(&workspace);
    let url = format!("http://{}", server.stranger.address);
    let setting = json!({ "url": url, "tokens": server.tokens, "site": site.url("") });
    let walk = Command::new("node")
        .arg(repository("tests/page/walk.js"))
        .arg(setting.to_string())
        .output();
    Outcome::from(walk.unwrap()).succeeds();
    assert_has(workspace.read("notes/returns.md"), "within 60 days");
    assert_eq!(site.lines(), ["POST /refunds"]);
}
