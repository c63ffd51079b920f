//! A side effect is judged, sent once and recorded, whatever the guest or the server does.

use paddock_sandbox::net::{Response, SendError};
use paddock_sandbox::runtime::Failure;
use paddock_sandbox::{RequestRuling, Ruling};
use serde_json::json;
use tokio::net::TcpSocket;

use super::judge::Judge;
use super::server::{Server, reply};
use super::{get, outcomes, post, with};

fn judge(server: &Server) -> Judge {
    Judge::granting(&[server.grant("GET", "/**"), server.grant("POST", "/**")])
}

#[tokio::test]
async fn the_hosts_idempotency_key_replaces_the_guests() {
    let shop = Server::ok().await;
    let own = json!({ "headers": { "Idempotency-Key": "own" } });
    let ops = [with(post(&shop.url("/"), "x"), own.clone()), with(get(&shop.url("/")), own)];
    judge(&shop).run(&ops).await;
    let keys: Vec<_> = shop.arrivals().iter().map(|it| it.header("idempotency-key")).collect();
    assert_eq!(keys, ["test-key", "own"]);
}

#[tokio::test]
async fn a_dropped_connection_is_no_reply_and_is_not_tried_again() {
    let shop = Server::start(|arrival| match arrival.line.as_str() {
        "POST /dropped" => String::new(),
        "POST /cut" => reply(200, "", "whole").replace("whole", "who"),
        _ => reply(200, "", "whole"),
    })
    .await;
    let ops = ["/fine", "/dropped", "/cut"].map(|path| post(&shop.url(path), "x"));
    let (results, record) = judge(&shop).run(&ops).await;
    let [Ok(_), Err(SendError::NoReply(_)), Err(SendError::BadBody(_))] = record.replies[..] else {
        panic!("{record:?}")
    };
    assert!(results[2]["ok"].is_null(), "the guest got part of a body");
    assert_eq!(shop.lines(), ["POST /fine", "POST /dropped", "POST /cut"]);
}

#[tokio::test]
async fn a_server_that_hangs_up_between_side_effects_gets_each_of_them_once() {
    let shop = Server::ok().await;
    let ops = [with(post(&shop.url("/"), ""), json!({ "repeat": 20 }))];
    let (results, _) = judge(&shop).run(&ops).await;
    assert_eq!(outcomes(&results), ["200"]);
    assert_eq!(shop.lines(), ["POST /"; 20]);
}

#[tokio::test]
async fn a_refused_connection_is_known_not_to_have_been_sent() {
    // Bound and not listening, so that the port stays ours.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/", socket.local_addr().unwrap());
    let (_, record) = Judge::granting(&[format!("POST {url}**")]).run(&[post(&url, "x")]).await;
    assert!(matches!(record.replies[..], [Err(SendError::NotSent(_))]), "{record:?}");
}

#[tokio::test]
async fn requests_that_the_guest_leaves_behind_are_seen_through_in_order() {
    let shop = Server::ok().await;
    let leave = |path, abandon| {
        with(post(&shop.url(path), "x"), json!({ "wait": false, "abandon": abandon }))
    };
    let (_, record) =
        judge(&shop).run(&[leave("/a", true), leave("/b", false), leave("/c", true)]).await;
    assert_eq!(record.steps, ["/a", "reply", "/b", "reply", "/c", "reply"]);
    assert_eq!(shop.lines(), ["POST /a", "POST /b", "POST /c"]);
}

#[tokio::test]
async fn a_halt_ends_the_call_even_if_the_guest_did_not_wait() {
    let shop = Server::ok().await;
    for wait in [true, false] {
        let op = with(post(&shop.url("/"), "x"), json!({ "wait": wait }));
        let judge = Judge::answering(RequestRuling::Halt);
        let (result, record) = judge.try_run(&[op.clone(), op]).await;
        assert!(matches!(result, Err(Failure::Halted)), "{result:?}");
        assert_eq!(record.steps, ["/"]);
    }
    assert!(shop.arrivals().is_empty());
}

#[tokio::test]
async fn the_guest_sees_a_reply_only_once_the_guard_has_allowed_it() {
    let shop = Server::ok().await;
    let ops = [get(&shop.url("/"))];
    let ruling = |ruling| Judge {
        guard: judge(&shop).guard.on_response(move |_| Some(ruling)),
        ..Judge::default()
    };
    assert_eq!(outcomes(&ruling(Ruling::Allow).run(&ops).await.0), ["200"]);
    assert_eq!(outcomes(&ruling(Ruling::Refuse).run(&ops).await.0), ["HttpRequestDenied"]);
    assert!(matches!(ruling(Ruling::Halt).try_run(&ops).await.0, Err(Failure::Halted)));
}

#[tokio::test]
async fn a_replay_looks_like_the_first_reply_and_sends_nothing() {
    let shop = Server::start(|arrival| match arrival.line.as_str() {
        "POST /dropped" => String::new(),
        _ => reply(201, "x-name: é\r\n", "made"),
    })
    .await;
    for (path, status) in [("/fine", json!(201)), ("/dropped", json!(null))] {
        let ops = [post(&shop.url(path), "x")];
        let (first, mut record) = judge(&shop).run(&ops).await;
        assert_eq!(first[0]["ok"]["status"], status);
        let stored =
            record.replies.remove(0).map(|it| Response::from_bytes(&it.to_bytes()).unwrap());
        let judge = Judge::answering(RequestRuling::Replay(stored));
        let (second, again) = judge.run(&ops).await;
        assert_eq!((second, again.judged), (first, record.judged));
    }
    assert_eq!(shop.lines(), ["POST /fine", "POST /dropped"]);
}
