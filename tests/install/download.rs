//! `plugin add URL`, against servers on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::thread;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::assert_nothing_added;
use crate::support::{Workspace, guest};

/// Answers one request with `reply`, over TLS if there is a config for it. Returns the port.
fn serve(reply: Vec<u8>, tls: Option<Arc<ServerConfig>>) -> u16 {
    fn answer(mut stream: impl Read + Write, reply: &[u8]) {
        let head = BufReader::new(&mut stream).lines().map_while(Result::ok);
        head.take_while(|line| !line.is_empty()).for_each(drop);
        // The client may hang up first, as some of these tests want it to.
        let _ = stream.write_all(reply).and_then(|()| stream.flush());
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || match (listener.accept().unwrap().0, tls) {
        (tcp, Some(tls)) => {
            answer(StreamOwned::new(ServerConnection::new(tls).unwrap(), tcp), &reply)
        }
        (tcp, None) => answer(tcp, &reply),
    });
    port
}

fn http(reply: Vec<u8>) -> String {
    format!("http://127.0.0.1:{}/v1/hello.wasm", serve(reply, None))
}

fn reply(status: &str, length: usize, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\n\r\n").as_bytes(), body].concat()
}

fn ok(body: &[u8]) -> Vec<u8> {
    reply("200 OK", body.len(), body)
}

fn redirect(to: &str) -> Vec<u8> {
    reply(&format!("302 Found\r\nLocation: {to}"), 0, b"")
}

#[test]
fn a_download_follows_redirects_and_the_lock_notes_its_source_without_the_query() {
    let workspace = Workspace::new().config("");
    let url = http(redirect(&http(ok(&guest("greeter")))));
    workspace.run(["plugin", "add", &format!("{url}?token=hush")]).succeeds().never_says("hush");
    assert_eq!(workspace.tools(), ["greet"]);
    assert!(workspace.has("plugins/hello.wasm"));
    assert!(workspace.read("paddock.lock").contains(&format!("\"source\": \"{url}\"")));
}

#[test]
fn a_bad_download_changes_nothing() {
    let wasm = guest("greeter");
    let workspace = Workspace::new();
    for (reply, words) in [
        (reply("404 Not Found", 0, b""), "404"),
        (ok(b"<html>Sign in</html>"), "not WebAssembly"),
        (ok(&wasm[..1000]), "cannot add `hello`"),
        (reply("200 OK", wasm.len() + 1, &wasm), "cannot add http://"),
        (reply("200 OK", 1 << 30, &wasm), "larger than 128 MiB"),
        (Vec::new(), "cannot add http://"),
    ] {
        workspace.run(["plugin", "add", &http(reply), "--grant"]).exits(1).stderr_has(words);
        assert_nothing_added(&workspace);
        assert!(!workspace.has("paddock.yaml"));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn https_needs_a_trusted_certificate_and_is_never_left() {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    drop(paddock_sandbox::net::client_builder());
    let tls = ServerConfig::builder_with_provider(CryptoProvider::get_default().unwrap().clone());
    let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls = Arc::new(tls.with_single_cert(vec![identity.cert.der().clone()], key).unwrap());
    let https = |reply| format!("https://127.0.0.1:{}/hello.wasm", serve(reply, Some(tls.clone())));
    let plugin = || ok(&guest("greeter"));

    let workspace = Workspace::new().config("").file("ca.pem", identity.cert.pem());
    workspace.run(["plugin", "add", &https(plugin())]).exits(1).stderr_has("certificate");
    let workspace = workspace.env("SSL_CERT_FILE", "ca.pem");
    let downgrade = https(redirect(&http(plugin())));
    workspace.run(["plugin", "add", &downgrade]).exits(1).stderr_has("redirects away from HTTPS");
    assert_nothing_added(&workspace);

    workspace.run(["plugin", "add", &https(redirect(&https(plugin())))]).succeeds();
    assert_eq!(workspace.tools(), ["greet"]);
}
