//! A compressed reply reaches the guest decompressed and scrubbed, or not at all.

use std::io::Read;

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use paddock_sandbox::RequestRuling;
use paddock_sandbox::net::{Response, Secret, SendError};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use super::judge::Judge;
use super::server::Server;
use super::{get, with};

const MIB: usize = 1 << 20;
const TOKEN: &str = "sk/live+0123456789";
const ECHO: &[u8] = b"key: sk/live+0123456789, and again sk/live+0123456789";
const MASKED: &str = "key: ******************, and again ******************";

/// Made by Node's `zlib`: [`ECHO`], 2 MiB of zeros, and `hello` with a window of 1 GiB.
const BROTLI_ECHO: &str =
    "1b3400f865d921e97cf04ee6d130aa07d16518a0740b3090a112edfd07de920759d43cb27ad62915";
const BROTLI_ZEROS: &str = "9bffff1ff82700e2b14020f7fe03";
const BROTLI_LARGE_WINDOW: &str = "111e08000268656c6c6f03";

fn all(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    all(GzEncoder::new(bytes, Compression::fast()))
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    all(ZlibEncoder::new(bytes, Compression::fast()))
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec(bytes, CompressionLevel::Fastest)
}

fn each_encoding_of_the_echo() -> [(&'static str, Vec<u8>); 5] {
    [
        ("gzip", gzip(ECHO)),
        ("deflate", zlib(ECHO)),
        ("deflate", all(DeflateEncoder::new(ECHO, Compression::fast()))),
        ("br", hex::decode(BROTLI_ECHO).unwrap()),
        ("zstd", zstd(ECHO)),
    ]
}

fn encoded(status: u16, encoding: &str, body: &[u8]) -> Vec<u8> {
    let fields = format!("content-encoding: {encoding}\r\ncontent-length: {}", body.len());
    [format!("HTTP/1.1 {status} Status\r\n{fields}\r\n\r\n").as_bytes(), body].concat()
}

/// What a guest with a secret and a limit of 1 MiB sees of `reply`, and what is recorded.
async fn receive(method: &str, reply: Vec<u8>) -> (Value, Result<Response, SendError>) {
    let server = Server::start(move |_| reply.clone()).await;
    let secret = Secret::new(server.url("").parse().unwrap(), "X-Key", "{}", TOKEN.into());
    let mut judge = Judge::granting(&[server.grant(method, "/**")]);
    (judge.secrets, judge.limits.body_mb) = (vec![secret.unwrap()], 1);
    let op = with(get(&server.url("/")), json!({ "method": method }));
    let (output, mut record) = judge.try_run(&[op]).await;
    assert!(!format!("{output:?} {record:?}").contains("0123456789"));
    let seen: Value = serde_json::from_str(&output.unwrap()).unwrap_or_default();
    (seen[0]["ok"].clone(), record.replies.remove(0))
}

async fn refusal(reply: Vec<u8>) -> String {
    match receive("GET", reply).await {
        (Value::Null, Err(SendError::BadBody(why))) => why,
        (seen, _) => panic!("the guest got {seen}"),
    }
}

#[tokio::test]
async fn every_encoding_is_undone_before_the_secret_is_masked() {
    let (start, end) = ECHO.split_at(12);
    let skippable = b"\x50\x2a\x4d\x18\x02\0\0\0hi".to_vec();
    let unusual = [
        ("X-GZip", [gzip(start), gzip(end)].concat()),
        ("zstd", [zstd(start), skippable, zstd(end)].concat()),
        ("deflate, identity,ZSTD\r\ncontent-encoding: gzip", gzip(&zstd(&zlib(ECHO)))),
        ("identity", ECHO.to_vec()),
    ];
    for (encoding, body) in each_encoding_of_the_echo().into_iter().chain(unusual) {
        let (seen, _) = receive("GET", encoded(200, encoding, &body)).await;
        assert_eq!(seen["body"], MASKED, "{encoding}");
        assert_eq!(seen["headers"], json!({ "content-length": MASKED.len().to_string() }));
    }
}

#[tokio::test]
async fn a_compressing_transfer_encoding_is_undone_too() {
    let body = gzip(ECHO);
    let head = "HTTP/1.1 200 OK\r\ntransfer-encoding: gzip, chunked\r\n\r\n";
    let reply =
        [format!("{head}{:x}\r\n", body.len()).as_bytes(), &body, b"\r\n0\r\n\r\n"].concat();
    assert_eq!(receive("GET", reply).await.0["body"], MASKED);
}

#[tokio::test]
async fn a_reply_without_a_body_may_name_an_encoding() {
    for (method, status, length) in [("HEAD", 200, 70), ("GET", 204, 0), ("GET", 304, 70)] {
        let fields = format!("content-encoding: gzip\r\ncontent-length: {length}");
        let reply = format!("HTTP/1.1 {status} Status\r\n{fields}\r\n\r\n");
        let (seen, _) = receive(method, reply.into()).await;
        assert_eq!(seen, json!({ "status": status, "headers": {}, "body": "" }));
    }
}

#[tokio::test]
async fn the_limit_counts_decompressed_bytes() {
    let (full, over) = (vec![b'x'; MIB], vec![b'x'; MIB + 1]);
    let (_, recorded) = receive("GET", encoded(200, "gzip", &gzip(&full))).await;
    assert_eq!(recorded.unwrap().body.len(), MIB);
    for (encoding, body) in [
        ("gzip", gzip(&full).repeat(200)),
        ("deflate", zlib(&over)),
        ("br", hex::decode(BROTLI_ZEROS).unwrap()),
        ("zstd", [zstd(&full), zstd(b"x")].concat()),
        ("gzip, gzip", gzip(&gzip(&over))),
    ] {
        let why = refusal(encoded(200, encoding, &body)).await;
        assert!(why.contains("over 1 MiB") && why.contains("limits.body_mb"), "{encoding}: {why}");
    }
}

#[tokio::test]
async fn a_huge_window_is_refused() {
    let frame = |log: u8| [b"\x28\xb5\x2f\xfd\0", &[(log - 10) << 3][..], b"\x11\0\0hi"].concat();
    assert_eq!(receive("GET", encoded(200, "zstd", &frame(23))).await.0["body"], "hi");
    assert!(refusal(encoded(200, "zstd", &frame(24))).await.contains("over 8 MiB"));
    let brotli = hex::decode(BROTLI_LARGE_WINDOW).unwrap();
    assert!(refusal(encoded(200, "br", &brotli)).await.contains("damaged"));
}

#[tokio::test]
async fn no_part_of_a_damaged_stream_is_passed_on() {
    for (encoding, body) in each_encoding_of_the_echo() {
        for damaged in [&body[..body.len() / 2], &body[..body.len() - 2], ECHO] {
            let why = refusal(encoded(200, encoding, damaged)).await;
            assert!(why.contains("damaged"), "{encoding}: {why}");
        }
    }
    for (encoding, mut body) in [("deflate", zlib(ECHO)), ("zstd", zstd(ECHO))] {
        *body.last_mut().unwrap() ^= 1;
        assert!(refusal(encoded(200, encoding, &body)).await.contains("damaged"), "{encoding}");
    }
}

#[tokio::test]
async fn a_body_that_cannot_be_decompressed_is_withheld_with_the_reason() {
    for (status, encoding, reason) in [
        (200, "compress", "the encoding \"compress\""),
        (200, TOKEN, "the encoding \"****"),
        (200, "gzip, gzip, gzip, gzip", "more than 3 times"),
        (206, "gzip", "without a Range header"),
    ] {
        let why = refusal(encoded(status, encoding, &gzip(ECHO))).await;
        assert!(why.contains(reason), "{why}");
    }
}

#[tokio::test]
async fn a_replay_gives_what_was_recorded() {
    let replay = async |stored: &[u8]| {
        let judge =
            Judge::answering(RequestRuling::Replay(Ok(Response::from_bytes(stored).unwrap())));
        let server = Server::ok().await;
        judge.run(&[get(&server.url("/"))]).await.0[0]["ok"].clone()
    };
    let (first, recorded) = receive("GET", encoded(200, "gzip", &gzip(ECHO))).await;
    assert_eq!(replay(&recorded.unwrap().to_bytes()).await, first);

    // Version 0.1.0 recorded a reply still compressed, as its guest saw it.
    let head = r#"{"status":200,"headers":[["content-encoding","br"]],"with_secret":false}"#;
    let old = replay(format!("\x01{head}\nopaque").as_bytes()).await;
    assert_eq!([&old["headers"]["content-encoding"], &old["body"]], ["br", "opaque"]);
}

#[tokio::test]
async fn what_follows_the_last_gzip_member_is_dropped() {
    let body = [&gzip(b"hi"), ECHO].concat();
    assert_eq!(receive("GET", encoded(200, "gzip", &body)).await.0["body"], "hi");
}

#[tokio::test]
async fn a_plugin_without_secrets_gets_an_unknown_encoding_as_it_is() {
    let server = Server::start(|_| encoded(200, "aws-chunked", b"hi")).await;
    let judge = Judge::granting(&[server.grant("GET", "/**")]);
    let (_, mut record) = judge.try_run(&[get(&server.url("/"))]).await;
    assert_eq!(record.replies.remove(0).unwrap().body, "hi");
}
