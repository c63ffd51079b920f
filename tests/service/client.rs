//! A client that writes its requests by hand, so that a test decides every header.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use super::{eventually, text};
use crate::runs::assert_has;

#[derive(Clone)]
pub(crate) struct Client {
    pub address: String,
    headers: Vec<(String, String)>,
}

impl Client {
    pub(super) fn new(address: &str) -> Self {
        let bare = Self { address: address.to_owned(), headers: Vec::new() };
        bare.with("host", address).with("content-type", "application/json")
    }

    /// The same client, with this value for a header.
    pub(crate) fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(known, _)| known != name);
        client.headers.push((name.to_owned(), value.to_owned()));
        client
    }

    pub(crate) fn bearing(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    /// The same client, of the server at `address`.
    pub(crate) fn at(&self, address: &str) -> Self {
        Self { address: address.to_owned(), ..self.with("host", address) }
    }

    pub(crate) fn send(&self, method: &str, path: &str, body: &str) -> Reply {
        self.begin(method, path, body).reply()
    }

    /// Sends a request, and does not wait for its reply. It uses HTTP/1.0, so that the reply is not
    /// chunked and ends with its connection.
    pub(crate) fn begin(&self, method: &str, path: &str, body: &str) -> Pending {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(180))).unwrap();
        let mut head = format!("{method} {path} HTTP/1.0\r\n");
        for (name, value) in &self.with("content-length", &body.len().to_string()).headers {
            head += &format!("{name}: {value}\r\n");
        }
        stream.write_all(format!("{head}\r\n{body}").as_bytes()).unwrap();
        Pending(stream)
    }

    pub(crate) fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    pub(crate) fn post(&self, path: &str, body: Value) -> Reply {
        self.send("POST", path, &body.to_string())
    }

    /// Starts a run, and returns its id.
    #[track_caller]
    pub(crate) fn start(&self, task: &str) -> String {
        text(&self.post("/v1/runs", json!({ "task": task })).is(202).json()["run_id"])
    }

    /// Starts a run, and waits until it has stopped.
    #[track_caller]
    pub(crate) fn run(&self, wish: Value) -> Value {
        self.post("/v1/runs?wait=120", wish).is(202).json()
    }

    /// Waits until the run has `status`.
    #[track_caller]
    pub(crate) fn until(&self, id: &str, status: &str) -> Value {
        eventually(status, || {
            let run = self.get(&format!("/v1/runs/{id}")).is(200).json();
            let is_over = ["finished", "failed"].contains(&&*text(&run["status"]));
            assert!(run["status"] == status || !is_over, "{run:#}");
            (run["status"] == status).then_some(run)
        })
    }

    /// Starts a run that will ask, and returns its id and that of the ask.
    #[track_caller]
    pub(crate) fn start_asking(&self, task: &str) -> (String, String) {
        let id = self.start(task);
        let ask = text(&self.until(&id, "waiting")["approvals"][0]);
        (id, ask)
    }

    pub(crate) fn approve(&self, ask: &str) -> Reply {
        self.send("POST", &format!("/v1/approvals/{ask}/approve"), "")
    }

    /// The first page of a list.
    #[track_caller]
    pub(crate) fn items(&self, path: &str) -> Value {
        self.get(path).is(200).json()["items"].take()
    }
}

/// A request that has been sent.
pub(crate) struct Pending(TcpStream);

impl Pending {
    pub(crate) fn reply(self) -> Reply {
        Reply::read(self.0)
    }
}

/// A reply whose body has yet to be read.
pub(crate) struct Reply {
    pub status: u16,
    head: Vec<String>,
    body: BufReader<TcpStream>,
}

/// A server-sent event.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Event {
    pub id: String,
    pub kind: String,
    pub data: Value,
}

impl Reply {
    pub(super) fn read(stream: TcpStream) -> Self {
        let mut body = BufReader::new(stream);
        let head: Vec<_> =
            body.by_ref().lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
        Self { status: head[0].split(' ').nth(1).unwrap().parse().unwrap(), head, body }
    }

    #[track_caller]
    pub(crate) fn is(self, status: u16) -> Self {
        assert!(self.status == status, "{}, not {status}: {}", self.status.to_owned(), self.text());
        self
    }

    /// It is a refusal with this status, whose message has `words`.
    #[track_caller]
    pub(crate) fn refuses(self, status: u16, words: &str) {
        assert_has(text(&self.is(status).json()["error"]["message"]), words);
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub(crate) fn text(self) -> String {
        std::io::read_to_string(self.body).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// The events, as they come.
    pub(crate) fn events(self) -> impl Iterator<Item = Event> {
        let mut lines = self.body.lines().map(Result::unwrap);
        std::iter::from_fn(move || {
            let mut event = Event::default();
            loop {
                match lines.next()?.split_once(": ") {
                    Some(("id", id)) => event.id = id.to_owned(),
                    Some(("event", kind)) => event.kind = kind.to_owned(),
                    Some(("data", data)) => event.data = serde_json::from_str(data).unwrap(),
                    _ if event.kind.is_empty() => {}
                    _ => return Some(event),
                }
            }
        })
    }
}
