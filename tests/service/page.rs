//! The web page. `tests/page/walk.js` drives the browser.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::{Server, shop, write};
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, post, probe, with_server};
use crate::site::Site;
use crate::support::{Outcome, names_in, repository};

const SOURCES: &str = "host/server/assets/page";
const MARKUP: &str = "<img src=x onerror=document.title=1><script>document.title=1</script>";
const RETURNS: &str = "\
# Returns

Customers may return an item within 30 days of delivery.
It must be unused and in its original box.

## Refunds

We refund to the original card within five working days.
Shipping is not refunded.
";

/// Knows the tasks that the walk gives it, by a word in each.
fn model(site: &Site) -> ModelServer {
    let call = |tool, args| json!({ "tool": tool, "args": args });
    let read = |path: &str| call("read_file", json!({ "path": path }));
    let find = call("search_order", json!({ "order_id": "A1001" }));
    let refund = call("refund_order", json!({ "order_id": "A1001", "amount": 199 }));
    let send = probe(json!([post(&site.url("/refunds"), r#"{"order": "A1001", "amount": 20}"#)]));
    let edited = RETURNS.replace("30", "60").replace("not refunded", "refunded for a damaged item");
    let path = "notes/returns.md";
    let scripts = [
        ("Allow returns", json!([read(path), write(path, &edited), "Returns now take 60 days."])),
        ("arrived broken", json!([find, refund, MARKUP])),
        ("Tell the shop", json!([read(path), send])),
        ("Look up", json!([find])),
        (MARKUP, json!([read(&format!("secret/{MARKUP}"))])),
    ];
    ModelServer::with(move |request| {
        let script = scripts.iter().find(|(words, _)| request.task().contains(words));
        let reply =
            script.map(|(_, it)| it[request.texts("tool").len()].clone()).unwrap_or_default();
        match reply["tool"].as_str() {
            Some(tool) => Response::call(tool, reply["args"].clone()),
            None => Response::answer(reply.as_str().unwrap_or("Done.")),
        }
    })
}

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
    let site = Site::start();
    let model = model(&site);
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
    let workspace = with_server(&model, &config)
        .orders()
        .guest("probe")
        .file("notes/returns.md", RETURNS)
        .file(
            "workflows/two.yaml",
            "stages: [{ name: find, instruction: Find the order., tools: [search_order] }, { name: check, instruction: Check it again., tools: [search_order] }]",
        );
    let server = Server::start(&workspace);
    let url = format!("http://{}", server.stranger.address);
    let setting = json!({ "url": url, "tokens": server.tokens, "markup": MARKUP });
    let walk = Command::new("node")
        .arg(repository("tests/page/walk.js"))
        .arg(setting.to_string())
        .output();
    Outcome::from(walk.unwrap()).succeeds();
    assert_has(workspace.read("notes/returns.md"), "within 60 days");
    assert_eq!(site.lines(), ["POST /refunds"]);
}
