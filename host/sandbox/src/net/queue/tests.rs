//! What the probe guest cannot do: leave a body open, or start requests without ever yielding.

use std::sync::Mutex;

use async_trait::async_trait;
use paddock_policy::{GuestPath, Request, Visibility};
use wasmtime_wasi_http::p2::body::{HostOutgoingBody, StreamContext};

use super::*;
use crate::net::{Egress, HttpSender, SendError};
use crate::{Access, Entry, Guard, Refusal, RequestRuling};

/// Refuses everything after a pause, as a person would, and notes the paths that it judged.
#[derive(Default)]
struct Refuser(Mutex<Vec<String>>);

#[async_trait]
impl Guard for Refuser {
    fn visibility(&self, _: &GuestPath) -> Visibility {
        Visibility::Hidden
    }
    fn may_write(&self, _: &GuestPath) -> bool {
        false
    }
    async fn read(&self, _: &GuestPath) -> Ruling {
        Ruling::Refuse
    }
    fn list(&self, _: &GuestPath, _: Vec<Entry>) -> Vec<Entry> {
        Vec::new()
    }
    fn uses_state(&self) {}
    fn refused(&self, _: Access<'_>, _: Refusal) {}
    async fn request(&self, request: &Request) -> RequestRuling {
        tokio::task::yield_now().await;
        self.0.lock().unwrap().push(request.url.path().to_owned());
        RequestRuling::Refuse
    }
    async fn responded(&self, _: &Request, _: Result<&Response, &SendError>) -> Ruling {
        Ruling::Refuse
    }
}

fn net() -> (Requests, Arc<Refuser>) {
    let (guard, limits) =
        (Arc::<Refuser>::default(), Limits { requests: 999, ..Limits::default() });
    let (egress, halt) = (Egress::new(), mpsc::unbounded_channel().0);
    let sender = HttpSender { egress, guard: guard.clone(), secrets: vec![], limits, halt };
    (Requests::new(Arc::new(sender), &limits), guard)
}

/// Starts a request and drops its answer. Gives its body, still open.
fn start(net: &Requests, path: &str) -> Result<HostOutgoingBody, RequestError> {
    let (open, body) = HostOutgoingBody::new(StreamContext::Request, None, 1, 1024);
    let request = http::Request::post(format!("http://shop.test{path}")).body(body).unwrap();
    let (head, body) = request.into_parts();
    net.queue().enqueue(head, Body::Streamed(body), RequestOptions::default()).map(|_answered| open)
}

#[tokio::test]
async fn a_body_left_open_is_never_judged_and_holds_up_nothing() {
    let (net, guard) = net();
    let _open = start(&net, "/open").unwrap();
    start(&net, "/finished").unwrap().finish(None).unwrap();
    assert_eq!(net.settle().await, Ruling::Allow);
    assert_eq!(*guard.0.lock().unwrap(), ["/finished"]);
}

#[tokio::test]
async fn dropping_the_call_stops_its_requests() {
    let (net, guard) = net();
    start(&net, "/finished").unwrap().finish(None).unwrap();
    drop(net);
    while Arc::strong_count(&guard) > 1 {
        tokio::task::yield_now().await;
    }
    assert!(guard.0.lock().unwrap().is_empty());
}

#[tokio::test]
async fn only_so_many_requests_wait_for_their_turn() {
    let (net, _) = net();
    assert_eq!((0..999).filter_map(|_| start(&net, "/").ok()).count(), MAX_WAITING);
}
