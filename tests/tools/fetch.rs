//! `fetch_url` through the real plugin. Its own tests, in `plugins/fetch`, check the Markdown in detail.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, with_server};
use crate::support::{Outcome, Workspace, repository};

const HTML: &str = "200 OK\r\ncontent-type: text/html";

/// A server on loopback, and a workspace that may fetch from it.
struct Web {
    origin: String,
    workspace: Workspace,
}

impl Web {
    /// Each page is a path, the status with any headers, and a body.
    fn serving(pages: &[(&str, &str, &[u8])]) -> Self {
        let reply = |&(path, head, body): &(&str, &str, &[u8])| {
            let head = format!("HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n", body.len());
            (format!("GET {path} "), [head.as_bytes(), body].concat())
        };
        let replies: Vec<_> = pages.iter().map(reply).collect();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: String = lines.take_while(|line| !line.is_empty()).collect();
                let (_, reply) = replies.iter().find(|(line, _)| head.starts_with(line)).unwrap();
                let _hung_up = stream.write_all(reply);
            }
        });
        Self { workspace: Workspace::new().config(&config(&origin)), origin }
    }

    fn fetch(&self, path: &str, mut arguments: Value) -> Outcome {
        arguments["url"] = format!("{}{path}", self.origin).into();
        self.workspace.run(["call", "fetch_url", &arguments.to_string()])
    }

    #[track_caller]
    fn text(&self, path: &str) -> String {
        self.fetch(path, json!({})).succeeds().stdout
    }
}

fn config(origin: &str) -> String {
    format!("plugins: {{ fetch: {{ http: ['GET {origin}/**'] }} }}\n")
}

#[test]
fn a_page_keeps_its_table_and_its_links_lead_on_from_the_final_url() {
    let page = "<title>Plans</title><nav><a href=/>Home</a></nav><script>track()</script>\
        <table><tr><th>Plan<th>Seats<th>Price<tr><td>Free<td><td>0<tr><td>Team<td>5<td>9</table>\
        <a href=\"next.html\">Next</a>";
    let web = Web::serving(&[
        ("/old", "302 Found\r\nlocation: docs/a.html", b""),
        ("/docs/a.html", HTML, page.as_bytes()),
    ]);
    let expected = format!(
        "URL: {0}/docs/a.html\nTitle: Plans\n\n\
         | Plan | Seats | Price |\n| --- | --- | --- |\n| Free |  | 0 |\n| Team | 5 | 9 |\n\n\
         [Next]({0}/docs/next.html)\n",
        web.origin
    );
    assert_eq!(web.text("/old"), expected);
    web.fetch("/old", json!({ "include_navigation": true })).succeeds().stdout_has("[Home](http");
}

#[test]
fn a_page_that_is_compressed_unasked_is_read_in_its_own_charset() {
    // Both hold `<meta charset="gbk">` and then 你好 in GBK.
    let gzip = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\xb3\xc9\x4d\x2d\x49\x54\x48\xce\x48\x2c\
        \x2a\x4e\x2d\xb1\x55\x4a\x4f\xca\x56\xb2\x3b\xf2\x78\xd7\x61\x00\x63\xa8\x02\xc8\
        \x18\x00\x00\x00";
    let brotli =
        b"\x8b\x0b\x80\x3c\x6d\x65\x74\x61\x20\x63\x68\x61\x72\x73\x65\x74\x3d\x22\x67\x62\
        \x6b\x22\x3e\xc4\xe3\xba\xc3\x03";
    let web = Web::serving(&[
        ("/gzip", &format!("{HTML}\r\ncontent-encoding: gzip"), gzip),
        ("/br", &format!("{HTML}\r\ncontent-encoding: br"), brotli),
        ("/cut", &format!("{HTML}\r\ncontent-encoding: gzip"), &gzip[..20]),
    ]);
    for path in ["/gzip", "/br"] {
        assert_eq!(web.text(path), format!("URL: {}{path}\n\n你好\n", web.origin));
    }
    web.fetch("/cut", json!({})).exits(1).stderr_has("compressed body is damaged");
}

fn long_page() -> String {
    (0..4000).map(|number| format!("<p>Paragraph {number} of the café menu.")).collect()
}

#[test]
fn a_long_page_is_read_on_as_its_last_line_says() {
    let web = Web::serving(&[("/", HTML, long_page().as_bytes())]);
    let (mut read, mut start) = (Vec::new(), Some(0));
    while let Some(at) = start {
        let part = web.fetch("/", json!({ "start": at })).succeeds().stdout;
        read.extend(part.lines().filter(|it| it.starts_with("Paragraph")).map(str::to_owned));
        let next = part.rsplit_once("repeat this fetch_url call with start: ");
        start = next.map(|(_, next)| next.trim_end_matches([']', '\n']).parse::<u32>().unwrap());
        assert!(part.len() < 60_000);
    }
    assert!(read == long_page().split("<p>").skip(1).collect::<Vec<_>>());
    web.fetch("/", json!({ "start": 999_999 })).exits(1).stderr_has("must be less");
}

#[test]
fn a_model_with_a_small_context_still_sees_how_to_read_on() {
    let web = Web::serving(&[("/", HTML, long_page().as_bytes())]);
    let call = Response::calls([("fetch_url", json!({ "url": web.origin }))]);
    let model = ModelServer::start([call, Response::answer("Done.")]);
    let config = config(&web.origin) + "context: { max_context_tokens: 4000 }\n";
    with_server(&model, &config).task("Read the menu.").succeeds();
    let shown = model.requests().pop().unwrap().body.to_string();
    assert!(!shown.contains("Paragraph 700 "));
    assert_has(shown, "repeat this fetch_url call with start: ");
}

#[test]
fn very_deep_nesting_keeps_its_words() {
    for tags in ["<div>", "<ul><li>", "<table><tr><td>", "<blockquote><em>"] {
        let page = format!("first{}<script>track()</script>last", tags.repeat(20_000));
        let web = Web::serving(&[("/", HTML, page.as_bytes())]);
        web.fetch("/", json!({}))
            .succeeds()
            .stdout_has("first")
            .stdout_has("last")
            .never_says("track");
    }
    let page = format!("first<math>{}last", "<textarea>".repeat(20_000));
    assert_has(Web::serving(&[("/", HTML, page.as_bytes())]).text("/"), "last");
}

#[test]
fn a_page_of_too_many_elements_gives_its_start_and_says_so() {
    let page = format!("first{}last", "<i></i>".repeat(300_000));
    let text = Web::serving(&[("/", HTML, page.as_bytes())]).text("/");
    assert!(
        text.ends_with("first\n\n[The rest is left out: the page has over 250000 elements.]\n")
    );
}

#[test]
fn a_document_is_read_whatever_its_content_type() {
    let sample = |name| fs::read(repository("plugins/documents/samples").join(name)).unwrap();
    let web = Web::serving(&[
        ("/report", HTML, &sample("report.pdf")),
        ("/plan", "200 OK", &sample("plan.docx")),
        ("/prices", "200 OK\r\ncontent-type: text/plain", &sample("prices.xlsx")),
        ("/scan", "200 OK\r\ncontent-type: application/pdf", &sample("scanned.pdf")),
    ]);
    for (path, word) in [("/report", "heron"), ("/plan", "otter"), ("/prices", "walrus")] {
        assert_has(web.text(path).to_lowercase(), word);
    }
    web.fetch("/scan", json!({})).exits(1).stderr_has("scanned");
}
