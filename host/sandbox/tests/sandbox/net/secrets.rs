//! The server gets the secret, and neither the guest nor the guard ever does.

use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_sandbox::net::{PLACEHOLDER, Secret};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::judge::Judge;
use super::server::{Server, reply};
use super::{get, with};

const TOKEN: &str = "sk/live+0123456789";

/// Grants GET on both servers, and holds a secret for the first.
fn judge(shop: &Server, other: &Server) -> Judge {
    let origin = shop.url("").parse().unwrap();
    let secret = Secret::new(origin, "Authorization", "Bearer {}", TOKEN.into()).unwrap();
    let grants = [shop.grant("GET", "/**"), other.grant("GET", "/**")];
    Judge { secrets: vec![secret], ..Judge::granting(&grants) }
}

#[tokio::test]
async fn a_placeholder_becomes_the_secret_only_in_its_header_at_its_origin() {
    let (shop, other) = (Server::ok().await, Server::ok().await);
    let everywhere = |server: &Server| {
        let headers = json!({ "authorization": PLACEHOLDER, "x-copy": PLACEHOLDER });
        let op = get(&server.url(&format!("/?{PLACEHOLDER}")));
        with(op, json!({ "headers": headers, "body": PLACEHOLDER }))
    };
    let ops = [everywhere(&shop), get(&shop.url("/")), everywhere(&other)];
    let (_, record) = judge(&shop, &other).run(&ops).await;

    for arrival in shop.arrivals() {
        assert_eq!(arrival.header("authorization"), format!("Bearer {TOKEN}"));
        assert_eq!(format!("{arrival:?}").matches(TOKEN).count(), 1);
    }
    assert_eq!(other.arrivals()[0].header("authorization"), PLACEHOLDER);
    assert!(!format!("{:?} {record:?}", other.arrivals()).contains(TOKEN));
    let marked: Vec<_> = record.replies.iter().flatten().map(|it| it.with_secret).collect();
    assert_eq!(marked, [true, true, false]);
}

#[tokio::test]
async fn an_echoed_secret_is_masked_and_the_rest_of_the_reply_is_kept() {
    let echo = Server::start(|arrival| {
        let sent = arrival.header("authorization");
        let forms = [
            sent.clone(),
            sent.replace('/', r"\/").replace('+', r"\u002b"),
            utf8_percent_encode(&sent, NON_ALPHANUMERIC).to_string(),
            BASE64_STANDARD.encode(&sent),
        ];
        reply(200, &format!("x-echo: {sent}\r\n"), &forms.join("\n"))
    })
    .await;
    let ops = [get(&echo.url("/"))];
    let (results, record) = judge(&echo, &echo).run(&ops).await;
    let (seen, stars) = (&results[0]["ok"], |count| "*".repeat(count));
    let body = format!(
        "Bearer {}\nBearer {}\nBearer%20{}\nQmVhcmVyIH{}Q==",
        stars(18),
        stars(24),
        stars(22),
        stars(23)
    );
    assert_eq!(seen["body"], body);
    assert_eq!(seen["headers"]["x-echo"], format!("Bearer {}", stars(18)));
    assert_eq!(seen["headers"]["content-length"], body.len().to_string());
    assert!(!format!("{record:?}").contains("0123456789"));

    let own = [with(get(&echo.url("/")), json!({ "headers": { "authorization": "own" } }))];
    let (results, _) = Judge::granting(&[echo.grant("GET", "/**")]).run(&own).await;
    assert_eq!(results[0]["ok"]["body"], "own\nown\nown\nb3du");
}

#[tokio::test]
async fn a_secret_that_comes_back_from_another_origin_is_masked_too() {
    let (shop, other) = (Server::ok().await, Server::start(|_| reply(200, "", TOKEN)).await);
    let (results, _) = judge(&shop, &other).run(&[get(&other.url("/"))]).await;
    assert_eq!(results[0]["ok"]["body"], "*".repeat(TOKEN.len()));
}

#[tokio::test]
async fn a_guest_cannot_ask_for_the_echo_in_pieces_or_compressed() {
    let (shop, other) = (Server::ok().await, Server::ok().await);
    let headers = json!({ "headers": { "range": "bytes=0-3", "accept-encoding": "gzip" } });
    let ops = [&shop, &other].map(|server| with(get(&server.url("/")), headers.clone()));
    judge(&shop, &other).run(&ops).await;
    let asked =
        |server: &Server| ["range", "accept-encoding"].map(|it| server.arrivals()[0].header(it));
    assert_eq!(asked(&shop), ["", "identity"]);
    assert_eq!(asked(&other), ["bytes=0-3", "gzip"]);
}
