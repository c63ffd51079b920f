//! The web page. `tests/page/walk.js` drives the browser.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{Puppet, Server, play, shop, write};
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, post, probe, with_server};
use crate::site::Site;
use crate::support::{Outcome, Workspace, names_in, repository};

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

/// A call that stages each kind of change, with markup and characters that hide.
fn tidy_up() -> Value {
    probe(json!([
        { "op": "write", "path": "notes/a.md", "text": format!("one\n{MARKUP}\u{202e}") },
        { "op": "rename", "from": "notes/b.md", "to": "notes/c\nd.md" },
        { "op": "remove_file", "path": "notes/logo.png" },
        { "op": "mkdir", "path": "notes/new" },
    ]))
}

/// Adds what [`tidy_up`] needs.
fn untidy(workspace: Workspace) -> Workspace {
    workspace
        .guest("probe")
        .file("notes/a.md", "one\ntwo\n")
        .file("notes/b.md", "moved\n")
        .file("notes/logo.png", [0, 1, 2])
}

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
        ("Tidy up", json!([tidy_up()])),
        ("two drafts", json!([write("notes/draft-1.md", "1"), write("notes/draft-2.md", "2")])),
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
fn the_files_of_the_page_are_served_and_no_others() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    for file in files_in(SOURCES) {
        let path = file.replace(SOURCES, "/assets").replace("/assets/index.html", "/");
        let kind = match file.rsplit('.').next().unwrap() {
            "html" => "text/html",
            "js" => "text/javascript",
            "css" => "text/css",
            "svg" => "image/svg+xml",
            _ => {
                server.approver.get(&path).is(404);
                continue;
            }
        };
        let reply = server.stranger.get(&path).is(200);
        assert_has(reply.header("content-type").unwrap(), kind);
        assert_has(reply.header("content-security-policy").unwrap(), "default-src 'none'");
        assert_eq!(reply.text(), fs::read_to_string(repository(&file)).unwrap());
    }
}

#[test]
fn a_diff_comes_as_data_on_request_and_else_as_text() {
    let model = Puppet::start();
    let workspace = untidy(with_server(&model.server, "plugins: { probe: { write: [notes] } }"));
    let server = Server::start(&workspace);
    let (_, ask) = server.runner.start_asking(&play(json!([tidy_up()])));
    let added = format!("{MARKUP}\u{202e}");

    let lines = json!([
        { "kind": "unchanged", "old": 1, "new": 1, "text": "one" },
        { "kind": "removed", "old": 2, "text": "two" },
        { "kind": "added", "new": 2, "text": added, "no_newline": true },
    ]);
    let files = json!([
        { "path": "notes/a.md", "kind": "changed", "folder": false, "hunks": [{ "header": "@@ -1,2 +1,2 @@", "lines": lines }] },
        { "path": "notes/c\nd.md", "kind": "moved", "from": "notes/b.md", "folder": false, "hunks": [] },
        { "path": "notes/logo.png", "kind": "deleted", "folder": false, "binary": { "old": 3, "new": null }, "hunks": [] },
        { "path": "notes/new", "kind": "created", "folder": true, "hunks": [] },
    ]);
    let listed_and_alone = |query: &str| {
        let listed = server.approver.items(&format!("/v1/approvals{query}"))[0].take();
        [listed, server.approver.get(&format!("/v1/approvals/{ask}{query}")).is(200).json()]
    };
    for approval in listed_and_alone("?diff=data") {
        assert_eq!((&approval["files"], approval.get("diff")), (&files, None));
    }

    let text = json!(format!(
        r"changed notes/a.md
@@ -1,2 +1,2 @@
 one
-two
+{added}
\ No newline at end of file
moved notes/b.md -> notes/c\nd.md
deleted notes/logo.png (binary, 3 bytes)
created notes/new/
"
    ));
    for approval in listed_and_alone("") {
        assert_eq!((&approval["diff"], approval.get("files")), (&text, None));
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
        plugins: {{ files: {{ write: [notes] }}, probe: {{ http: [{}], write: [notes] }} }}
        rules: [{{ action: call, tool: refund_order, when: args.amount > 50, then: ask, reason: A refund over $50 needs a person }}]
        ",
        site.grant()
    );
    let workspace = untidy(with_server(&model, &config))
        .orders()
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
    assert!(!workspace.has("notes/draft-1.md") && workspace.has("notes/draft-2.md"));
    assert_eq!(site.lines(), ["POST /refunds"]);
}
