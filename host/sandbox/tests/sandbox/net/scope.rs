//! What is sent is what was granted and judged.

use paddock_sandbox::RequestRuling;
use paddock_sandbox::net::SendError;
use serde_json::json;

use super::judge::Judge;
use super::server::{Server, reply};
use super::{get, outcomes, post, with};

const DENIED: &str = "HttpRequestDenied";

#[tokio::test]
async fn another_method_path_or_port_than_the_granted_one_is_never_dialled() {
    let (shop, other) = (Server::ok().await, Server::ok().await);
    let ops = [
        get(&shop.url("/api/orders")),
        post(&shop.url("/api/orders"), "x"),
        get(&shop.url("/api-admin")),
        get(&other.url("/api/orders")),
    ];
    let (results, _) = Judge::granting(&[shop.grant("GET", "/api/**")]).run(&ops).await;
    assert_eq!(outcomes(&results), ["200", DENIED, DENIED, DENIED]);
    assert_eq!(shop.lines(), ["GET /api/orders"]);
    assert!(other.arrivals().is_empty());
}

#[tokio::test]
async fn dot_segments_and_encoded_slashes_do_not_leave_the_granted_path() {
    let shop = Server::ok().await;
    let escapes = ["/api/../admin", "/api/%2e%2E/admin", "/api/..%2fadmin", r"/api/..\admin"];
    let paths = escapes.into_iter().chain(["/admin/../api/./a%20b"]);
    let ops: Vec<_> = paths.map(|path| get(&shop.url(path))).collect();
    let (results, record) = Judge::granting(&[shop.grant("GET", "/api/**")]).run(&ops).await;
    assert_eq!(outcomes(&results), [DENIED, DENIED, DENIED, DENIED, "200"]);
    assert_eq!(record.judged[4].url.path(), "/api/a%20b");
    assert_eq!(shop.lines(), ["GET /api/a%20b"]);
}

#[tokio::test]
async fn a_redirect_goes_back_to_the_guest() {
    let other = Server::ok().await;
    let target = other.url("/");
    let location = format!("location: {target}\r\n");
    let shop = Server::start(move |_| reply(307, &location, "")).await;
    let grants = [shop.grant("GET", "/**"), other.grant("GET", "/**")];
    let ops = [get(&shop.url("/")), get(&target)];

    let (results, _) = Judge::granting(&grants[..1]).run(&ops).await;
    assert_eq!(outcomes(&results), ["307", DENIED]);
    assert_eq!(results[0]["ok"]["headers"]["location"], target);
    assert!(other.arrivals().is_empty());

    let (results, _) = Judge::granting(&grants).run(&ops).await;
    assert_eq!(outcomes(&results), ["307", "200"]);
}

#[tokio::test]
async fn loopback_is_reached_only_when_the_guard_allows_a_private_address() {
    let shop = Server::ok().await;
    let hosts = ["127.0.0.1", "2130706433", "0x7f.1", "localhost", "shop.localhost"];
    let ops = hosts.map(|host| get(&shop.url("/").replace("127.0.0.1", host)));
    let judge = |private_address| {
        Judge::answering(RequestRuling::Send { private_address, idempotency_key: None })
    };
    let (results, _) = judge(true).run(&ops).await;
    assert_eq!(outcomes(&results), ["200"; 5]);

    let (results, record) = judge(false).run(&ops).await;
    assert_eq!(outcomes(&results), ["DestinationIpProhibited"; 5]);
    assert!(matches!(record.replies[4], Err(SendError::Forbidden(_))));
    assert_eq!(shop.arrivals().len(), 5);
}

#[tokio::test]
async fn userinfo_is_refused_before_it_is_judged_and_stays_out_of_the_record() {
    let shop = Server::ok().await;
    let ops = [get(&format!("http://ada:pw@{}/", shop.authority)), get(&shop.url("/@ada"))];
    let (results, record) = Judge::granting(&[shop.grant("GET", "/**")]).run(&ops).await;
    assert_eq!(outcomes(&results), ["HttpRequestUriInvalid", "200"]);
    assert_eq!((record.judged.len(), record.refusals.len()), (1, 1));
    assert!(!format!("{record:?}").contains("ada:pw"));
}

#[tokio::test]
async fn connect_and_trace_are_refused_in_any_case_whatever_the_guard_would_say() {
    let shop = Server::ok().await;
    let methods = ["CONNECT", "connect", "TRACE", "tRaCe", "delete"];
    let ops = methods.map(|method| with(get(&shop.url("/")), json!({ "method": method })));
    let passage = RequestRuling::Send { private_address: true, idempotency_key: None };
    let (results, record) = Judge::answering(passage).run(&ops).await;
    assert_eq!(outcomes(&results)[..4], ["HttpRequestMethodInvalid"; 4]);
    assert_eq!(record.judged[0].method, "DELETE");
    assert_eq!(shop.lines(), ["DELETE /"]);
}

#[tokio::test]
async fn a_guest_cannot_set_the_host_or_upgrade_the_connection() {
    let shop = Server::ok().await;
    let names = ["host", "upgrade", "connection", "transfer-encoding", "accept"];
    let ops = names.map(|name| with(get(&shop.url("/")), json!({ "headers": { name: "x" } })));
    let (results, _) = Judge::granting(&[shop.grant("GET", "/**")]).run(&ops).await;
    assert_eq!(outcomes(&results)[..4], [r#"Invalid("header")"#; 4]);
    let [arrival] = &shop.arrivals()[..] else { panic!("{:?}", shop.lines()) };
    assert_eq!([arrival.header("host"), arrival.header("accept")], [&shop.authority, "x"]);
}

#[tokio::test]
async fn headers_that_override_the_method_or_path_are_neither_judged_nor_sent() {
    let shop = Server::ok().await;
    let headers = json!({
        "X-HTTP-Method-Override": "DELETE", "X_Original_URL": "/admin", "TE": "gzip", "X-Own": "é",
    });
    let ops = [with(get(&shop.url("/")), json!({ "headers": headers }))];
    let (_, record) = Judge::granting(&[shop.grant("GET", "/**")]).run(&ops).await;
    assert_eq!(record.judged[0].headers, [("x-own".into(), "é".into())]);
    let mut sent: Vec<_> =
        shop.arrivals()[0].headers.iter().map(|(name, _)| name.clone()).collect();
    sent.sort();
    assert_eq!(sent, ["accept", "connection", "host", "user-agent", "x-own"]);
}

#[tokio::test]
async fn a_false_content_length_cannot_smuggle_a_second_request() {
    let shop = Server::ok().await;
    let smuggled = "xDELETE /admin HTTP/1.1\r\n\r\n";
    let ops = [1, 999, smuggled.len()].map(|length| {
        let headers = json!({ "content-length": length.to_string() });
        with(post(&shop.url("/"), smuggled), json!({ "headers": headers }))
    });
    let (results, _) = Judge::granting(&[shop.grant("POST", "/**")]).run(&ops).await;
    assert_eq!(outcomes(&results), ["HttpProtocolError", "HttpProtocolError", "200"]);
    assert_eq!(shop.lines(), ["POST /"]);
    assert_eq!(shop.arrivals()[0].body, smuggled);
}

#[tokio::test]
async fn a_header_in_another_script_crosses_both_ways() {
    let echo =
        Server::start(|it| reply(200, &format!("x-city: {}\r\n", it.header("x-city")), "")).await;
    let ops = [with(get(&echo.url("/")), json!({ "headers": { "x-city": "東京" } }))];
    let (results, _) = Judge::granting(&[echo.grant("GET", "/**")]).run(&ops).await;
    assert_eq!(results[0]["ok"]["headers"]["x-city"], "東京");
}

#[tokio::test]
async fn a_cookie_is_not_kept() {
    let shop = Server::start(|_| reply(200, "set-cookie: id=1\r\n", "")).await;
    let own = with(get(&shop.url("/")), json!({ "headers": { "cookie": "id=2" } }));
    let ops = [get(&shop.url("/")), get(&shop.url("/")), own];
    Judge::granting(&[shop.grant("GET", "/**")]).run(&ops).await;
    let cookies: Vec<_> = shop.arrivals().iter().map(|arrival| arrival.header("cookie")).collect();
    assert_eq!(cookies, ["", "", "id=2"]);
}

#[tokio::test]
async fn a_granted_host_is_reached_by_neither_socket_nor_lookup() {
    let shop = Server::ok().await;
    let ops = [
        json!({ "op": "tcp_connect", "address": shop.authority }),
        json!({ "op": "lookup", "host": "localhost" }),
        get(&shop.url("/")),
    ];
    let (results, _) = Judge::granting(&[shop.grant("GET", "/**")]).run(&ops).await;
    assert!(results[..2].iter().all(|result| result["err"].is_string()), "{results:?}");
    assert_eq!(shop.lines(), ["GET /"]);
}
