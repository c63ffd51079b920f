//! A program's only way out.

use serde_json::json;

use super::confined;
use crate::runs::assert_has;
use crate::site::Site;
use crate::support::Workspace;

const ALLOW: &str = "rules: [{ action: exec, then: allow }]";

fn fetching(url: &str) -> String {
    format!("import urllib.request as r; print(r.urlopen('{url}').read().decode())")
}

fn dialling(site: &Site) -> String {
    let port = site.url("").rsplit(':').next().unwrap().to_owned();
    format!("import socket; socket.create_connection(('127.0.0.1', {port}))")
}

#[test]
fn without_a_grant_it_reaches_only_itself() {
    let (site, workspace) = (Site::start(), confined("", ""));
    workspace.python(&dialling(&site)).fails_with("ConnectionRefusedError");
    workspace.python("import socket; print([name for _, name in socket.if_nameindex() if name == 'lo' or name.startswith('e')])").prints("['lo']");
    workspace.python("import socket; s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())").prints("");
    assert_eq!(site.lines(), [""; 0]);
}

#[test]
fn with_a_grant_it_reaches_that_through_the_proxy_and_nothing_else() {
    let (site, other) = (Site::start(), Site::start());
    let workspace = confined(&format!("http: ['GET {}']", site.url("/open/**")), ALLOW);
    workspace.python(&fetching(&site.url("/open/a"))).prints("ok");
    workspace
        .python(&fetching(&site.url("/closed")))
        .fails_with("403")
        .notes("/closed was refused");
    workspace.python(&fetching(&other.url("/open/a"))).fails_with("403");
    workspace.python(&dialling(&site)).fails_with("ConnectionRefusedError");
    assert_eq!((site.lines(), other.lines()), (vec!["GET /open/a".to_owned()], vec![]));
}

#[test]
fn requests_inside_https_are_judged_one_by_one() {
    let site = Site::start();
    let secure = |path| site.url(path).replace("http:", "https:");
    let workspace = confined(&format!("http: ['GET {}']", secure("/open/**")), ALLOW);
    // The program trusts the proxy and gets its verdict. Only then is the site dialled, which has no TLS.
    workspace.python(&fetching(&secure("/closed"))).fails_with("HTTP Error 403");
    assert_eq!(workspace.shown()["calls"][0]["touched"]["sent"], json!([]));
    workspace
        .python(&fetching(&secure("/open/a")))
        .fails_with("HTTP Error 502")
        .notes("could not connect");
}

#[test]
fn the_host_adds_a_secret_that_the_program_never_sees() {
    let site =
        Site::with(|visit, _| Some((200, format!("you sent {:?}", visit.header("authorization")))));
    let grants = format!(
        "http: [{}], secrets: [{{ env: TOKEN, origin: '{}' }}]",
        site.grant(),
        site.url("")
    );
    let workspace = confined(&grants, ALLOW).env("TOKEN", "hush-hush-hush");
    let ran =
        workspace.python(&format!("import os; print(os.environ); {}", fetching(&site.url("/"))));
    assert!(ran.stdout.contains("you sent Some") && !ran.stdout.contains("hush"), "{ran:?}");
    assert_eq!(site.visits()[0].header("authorization"), Some("hush-hush-hush"));
}

#[test]
fn its_start_its_side_effects_and_private_data_each_ask() {
    let site = Site::start();
    let workspace = confined(&format!("http: [{}], read: [a]", site.grant()), "").file("a", "");
    let script =
        format!("{}; r.urlopen('{}', b'data')", fetching(&site.url("/get")), site.url("/post"));
    workspace.call_tool("run_program", json!({ "argv": ["python3", "-c", script] })).exits(3);
    for (reason, sent) in
        [("with access to the network", 0), ("a program that could read a", 0), ("send this to", 1)]
    {
        assert_has(&workspace.ask()["reason"], reason);
        assert_eq!(site.lines().len(), sent);
        workspace.answer(&["approve"]);
        workspace.resume();
    }
    assert_eq!(workspace.shown()["status"], "finished");
    assert_eq!(site.lines(), ["GET /get", "POST /post"]);
}

#[test]
#[ignore = "needs python3 with pip in the system's folders"]
fn pip_downloads_from_a_granted_index_only() {
    let (site, other) = (index(), index());
    let grants = format!("http: ['GET {}'], write: [wheels]", site.url("/**"));
    let workspace = confined(
        &grants,
        "public: [wheels]\nrules: [{ action: exec, then: allow }, { action: write, then: allow }]",
    );
    let download = |from: &Site, workspace: &Workspace| {
        let url = from.url("/simple");
        workspace.program(&[
            "python3",
            "-m",
            "pip",
            "download",
            "--quiet",
            "--disable-pip-version-check",
            "-d",
            "wheels",
            "-i",
            &url,
            "tiny",
        ])
    };
    download(&other, &workspace).notes("was refused");
    assert_eq!(download(&site, &workspace).status, 0);
    assert!(workspace.has("wheels/tiny-1-py3-none-any.whl") && other.lines().is_empty());
}

/// A package index with one wheel.
fn index() -> Site {
    Site::with_bytes(|visit| match visit.line.ends_with(".whl") {
        true => ("application/zip", wheel()),
        false => ("text/html", b"<a href='/tiny-1-py3-none-any.whl'>tiny</a>".to_vec()),
    })
}

fn wheel() -> Vec<u8> {
    let script = "import io, sys, zipfile
with zipfile.ZipFile(data := io.BytesIO(), 'w') as wheel:
    wheel.writestr('tiny-1.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: tiny\\nVersion: 1\\n')
    wheel.writestr('tiny-1.dist-info/WHEEL', 'Wheel-Version: 1.0\\nTag: py3-none-any\\n')
sys.stdout.buffer.write(data.getvalue())";
    std::process::Command::new("python3").args(["-c", script]).output().unwrap().stdout
}
