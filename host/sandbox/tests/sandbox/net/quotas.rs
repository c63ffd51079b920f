//! Floods, from the guest and from the server.

use paddock_sandbox::net::SendError;
use serde_json::json;

use super::judge::Judge;
use super::server::{Server, reply};
use super::{get, outcomes, post, with};

const MIB: usize = 1 << 20;

/// Grants GET and POST, with bodies of 1 MiB.
fn judge(server: &Server) -> Judge {
    let mut judge = Judge::granting(&[server.grant("GET", "/**"), server.grant("POST", "/**")]);
    judge.limits.body_mb = 1;
    judge
}

#[tokio::test]
async fn refused_requests_count_and_a_flood_is_recorded_once() {
    let shop = Server::ok().await;
    let mut judge = Judge::granting(&[shop.grant("GET", "/api")]);
    judge.limits.requests = 3;
    let paths = ["/api", "/admin"].into_iter().chain(["/api"; 50]);
    let (results, record) =
        judge.run(&paths.map(|it| get(&shop.url(it))).collect::<Vec<_>>()).await;
    assert_eq!(outcomes(&results)[..3], ["200", "HttpRequestDenied", "200"]);
    assert_eq!(outcomes(&results)[3..], ["ConnectionLimitReached"; 49]);
    assert!(matches!(&record.refusals[..], [only] if only.contains("limits.requests")));
    assert_eq!(shop.arrivals().len(), 2);
}

#[tokio::test]
async fn a_request_body_past_the_limit_is_not_sent_even_in_part() {
    let shop = Server::ok().await;
    let ops = [MIB + 1, MIB].map(|n| with(post(&shop.url("/"), ""), json!({ "body_size": n })));
    let (results, record) = judge(&shop).run(&ops).await;
    assert_eq!(outcomes(&results), ["HttpRequestBodySize(None)", "200"]);
    assert!(record.refusals[0].contains("limits.body_mb"));
    assert_eq!(shop.arrivals().iter().map(|it| it.body.len()).collect::<Vec<_>>(), [MIB]);
}

#[tokio::test]
async fn a_reply_past_the_limit_is_withheld_however_it_is_framed() {
    let shop = Server::start(|arrival| {
        let (framing, size) = arrival.line.split_once('?').unwrap();
        let body = "x".repeat(size.parse().unwrap());
        let head = "HTTP/1.1 200 OK\r\n";
        match framing {
            "GET /sized" => reply(200, "", &body),
            "GET /chunked" => format!(
                "{head}transfer-encoding: chunked\r\n\r\n{:x}\r\n{body}\r\n0\r\n\r\n",
                body.len()
            ),
            _ => format!("{head}\r\n{body}"),
        }
    })
    .await;
    for framing in ["sized", "chunked", "until-closed"] {
        let ops = [MIB, MIB + 1].map(|size| get(&shop.url(&format!("/{framing}?{size}"))));
        let (_, record) = judge(&shop).try_run(&ops).await;
        let [Ok(whole), Err(SendError::BadBody(why))] = &record.replies[..] else {
            panic!("{framing}")
        };
        assert_eq!(whole.body.len(), MIB);
        assert!(why.contains("limits.body_mb"), "{why}");
    }
}

#[tokio::test]
async fn a_reply_with_huge_headers_is_withheld() {
    let shop = Server::start(|arrival| {
        let size = if arrival.line == "GET /huge" { 33_000 } else { 32_000 };
        reply(200, &format!("x: {}\r\n", "x".repeat(size)), "")
    })
    .await;
    let (_, record) = judge(&shop).run(&[get(&shop.url("/large")), get(&shop.url("/huge"))]).await;
    assert!(matches!(record.replies[..], [Ok(_), Err(SendError::BadBody(_))]));
}

#[tokio::test]
async fn an_oversized_url_header_method_or_host_is_refused_before_it_is_judged() {
    let shop = Server::ok().await;
    let text = |size| "x".repeat(size);
    let path = |size| get(&shop.url(&format!("/{}", text(size))));
    let header = |size| with(get(&shop.url("/")), json!({ "headers": { "x": text(size) } }));
    let ops = [
        path(17_000),
        header(33_000),
        with(get(&shop.url("/")), json!({ "method": text(301) })),
        get(&format!("http://{}.localhost/", text(301))),
        path(16_000),
        header(32_000),
    ];
    let (results, record) = judge(&shop).run(&ops).await;
    let invalid = ["method", "URL"].map(|part| format!("Invalid({part:?})"));
    assert_eq!(
        outcomes(&results)[..2],
        ["HttpRequestUriTooLong", "HttpRequestHeaderSectionSize(None)"]
    );
    assert_eq!(outcomes(&results)[2..4], invalid);
    assert_eq!(outcomes(&results)[4..], ["200"; 2]);
    assert_eq!(record.judged.len(), 2);
}

#[tokio::test]
async fn unread_replies_cannot_pile_up_in_the_host() {
    let shop = Server::start(|_| reply(200, "", &"x".repeat(MIB))).await;
    let run = async |wait: bool| {
        let mut judge = judge(&shop);
        judge.limits.memory_mb = 16;
        let many = with(get(&shop.url("/")), json!({ "repeat": 20, "wait": wait }));
        judge.try_run(&[many]).await.1
    };
    assert_eq!(run(true).await.replies.len(), 20);
    let hoarded = run(false).await;
    assert_eq!(hoarded.replies.len(), 16);
    assert!(hoarded.refusals[0].contains("unread replies"));
}
