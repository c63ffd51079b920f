//! A model server on loopback that plays scripted responses and records what it is asked.
//!
//! It speaks raw HTTP, so that a test can split, stall and break a reply at any byte.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// Stops when it is dropped.
pub(crate) struct ModelServer {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    respond: Box<dyn Fn(&Request) -> Response + Send + Sync>,
    requests: Mutex<Vec<Request>>,
    /// What it says of its models, by path, and who has asked.
    cards: Mutex<Vec<(String, Response)>>,
    probes: Mutex<Vec<Request>>,
    arrival: Condvar,
    stopped: AtomicBool,
}

impl ModelServer {
    /// Plays the responses in order, and refuses any further request.
    pub(crate) fn start(responses: impl IntoIterator<Item = Response>) -> Self {
        let responses = Mutex::new(responses.into_iter().collect::<Vec<_>>().into_iter());
        let spent = || Response::error(400, "the test has no more responses");
        Self::with(move |_| responses.lock().unwrap().next().unwrap_or_else(spent))
    }

    /// Answers each request, on a thread of its own, with what `respond` makes of it.
    pub(crate) fn with(respond: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (requests, cards, probes, arrival, stopped) = Default::default();
        let respond = Box::new(respond);
        let shared = Arc::new(Shared { respond, requests, cards, probes, arrival, stopped });
        let server = Self { address: listener.local_addr().unwrap(), shared: shared.clone() };
        thread::spawn(move || {
            let incoming = listener.incoming().flatten();
            for stream in incoming.take_while(|_| !shared.stopped.load(Ordering::SeqCst)) {
                let shared = shared.clone();
                // A client that hangs up is no fault of the server's.
                thread::spawn(move || shared.serve(stream).ok());
            }
        });
        server
    }

    /// With this answer to a question about its models. Every other such question gets a 404.
    pub(crate) fn card(self, path: &str, response: Response) -> Self {
        self.shared.cards.lock().unwrap().push((path.to_owned(), response));
        self
    }

    /// The questions about its models so far. They are not among the [requests](Self::requests).
    pub(crate) fn probes(&self) -> Vec<Request> {
        self.shared.probes.lock().unwrap().clone()
    }

    /// The value for `base_url`.
    pub(crate) fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// A `model:` section for this server, with more keys such as `"retries: 0"`.
    pub(crate) fn config(&self, more: &str) -> String {
        format!("model: {{ base_url: \"{}\", model_name: test-model, {more} }}\n", self.url())
    }

    /// Every request so far, oldest first.
    pub(crate) fn requests(&self) -> Vec<Request> {
        self.shared.requests.lock().unwrap().clone()
    }

    /// The request of that number, counted from 0. Waits for it to arrive.
    pub(crate) fn request(&self, number: usize) -> Request {
        let (requests, patience) = (self.shared.requests.lock().unwrap(), Duration::from_secs(60));
        let waited =
            self.shared.arrival.wait_timeout_while(requests, patience, |all| all.len() <= number);
        waited.unwrap().0.get(number).unwrap_or_else(|| panic!("no request {number} came")).clone()
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::SeqCst);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        let request = Request::read(&stream)?;
        let response = if request.body.is_null() || request.path.starts_with("/api/") {
            self.probes.lock().unwrap().push(request.clone());
            let (cards, path) = (self.cards.lock().unwrap(), request.path.split('?').next());
            let card = cards.iter().find(|(known, _)| Some(&**known) == path);
            card.map_or_else(|| Response::error(404, "no such page"), |(_, card)| card.clone())
        } else {
            self.requests.lock().unwrap().push(request.clone());
            self.arrival.notify_all();
            (self.respond)(&request)
        };
        stream.set_nodelay(true)?;
        write!(
            stream,
            "HTTP/1.1 {} Test\r\nconnection: close\r\n{}\r\n",
            response.status, response.headers
        )?;
        for chunk in response.body.chunks(response.chunk_bytes) {
            stream.write_all(chunk)?;
            thread::sleep(response.pause);
        }
        if response.stalls {
            io::copy(&mut stream, &mut io::sink())?;
        }
        Ok(())
    }
}

/// What the server was asked.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub path: String,
    pub body: Value,
    pub arrived: Instant,
    headers: Vec<(String, String)>,
}

impl Request {
    fn read(stream: &TcpStream) -> io::Result<Self> {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = reader
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let path = head
            .first()
            .and_then(|line| line.split(' ').nth(1))
            .ok_or(io::ErrorKind::UnexpectedEof)?;
        let headers = head.iter().filter_map(|line| line.split_once(": "));
        let headers =
            headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut request =
            Self { path: path.into(), body: Value::Null, arrived: Instant::now(), headers };
        let length = request.header("content-length").and_then(|length| length.parse().ok());
        if let Some(length @ 1..) = length {
            request.body = serde_json::from_reader(reader.take(length))?;
        }
        Ok(request)
    }

    /// `name` is in lower case.
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// Without the line that gives each result's number and time.
    pub(crate) fn unstamped(mut self) -> Self {
        let text = self.body.to_string();
        let mut pieces = text.split("\\n[result ");
        let first = pieces.next().into_iter();
        let text: String =
            first.chain(pieces.map(|piece| piece.split_once(']').unwrap().1)).collect();
        self.body = serde_json::from_str(&text).unwrap();
        self
    }

    /// The messages that have this role.
    pub(crate) fn messages(&self, role: &str) -> Vec<&Value> {
        let all = self.body["messages"].as_array().into_iter().flatten();
        all.filter(|message| message["role"] == role).collect()
    }

    /// The text of each message that has this role, such as `"tool"`.
    pub(crate) fn texts(&self, role: &str) -> Vec<&str> {
        self.messages(role)
            .iter()
            .map(|message| message["content"].as_str().unwrap_or(""))
            .map(|text| match text.rsplit_once("\n[result ") {
                Some((unstamped, stamp)) if stamp.ends_with("Z]") => unstamped,
                _ => text,
            })
            .collect()
    }
}

/// What the server says. The shorthands speak Chat Completions.
#[derive(Clone, Debug)]
pub(crate) struct Response {
    status: u16,
    headers: String,
    body: Vec<u8>,
    chunk_bytes: usize,
    pause: Duration,
    stalls: bool,
}

impl Response {
    /// A final answer.
    pub(crate) fn answer(text: &str) -> Self {
        Self::deltas([json!({ "role": "assistant", "content": text })], "stop")
    }

    /// One tool call.
    pub(crate) fn call(tool: &str, arguments: Value) -> Self {
        Self::calls([(tool, arguments)])
    }

    /// Several tool calls in one reply, with the ids `call_0`, `call_1` and so on.
    pub(crate) fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let deltas = calls.into_iter().enumerate().map(|(index, (name, arguments))| {
            let function = json!({ "name": name, "arguments": arguments.to_string() });
            json!({ "tool_calls": [{ "index": index, "id": format!("call_{index}"), "function": function }] })
        });
        Self::deltas(deltas, "tool_calls")
    }

    /// A stream of these deltas, then the finish reason. It has no `[DONE]`, so more can follow.
    pub(crate) fn deltas(deltas: impl IntoIterator<Item = Value>, finish_reason: &str) -> Self {
        let choices = deltas.into_iter().map(|delta| json!({ "index": 0, "delta": delta }));
        let choices =
            choices.chain([json!({ "index": 0, "delta": {}, "finish_reason": finish_reason })]);
        Self::events(choices.map(|choice| json!({ "choices": [choice] })))
    }

    /// A stream of exactly these events, in any API.
    pub(crate) fn events(events: impl IntoIterator<Item = Value>) -> Self {
        events
            .into_iter()
            .fold(Self::raw(200, "").header("content-type", "text/event-stream"), Self::event)
    }

    /// An HTTP error in OpenAI's form.
    pub(crate) fn error(status: u16, message: &str) -> Self {
        Self::json(status, &json!({ "error": { "message": message } }))
    }

    /// One JSON document.
    pub(crate) fn json(status: u16, body: &Value) -> Self {
        Self::raw(status, &body.to_string()).header("content-type", "application/json")
    }

    /// Exactly this body.
    pub(crate) fn raw(status: u16, body: &str) -> Self {
        let (headers, pause, stalls) = Default::default();
        Self { status, headers, body: body.into(), chunk_bytes: usize::MAX, pause, stalls }
    }

    /// Adds an event to the stream.
    pub(crate) fn event(mut self, event: Value) -> Self {
        let name =
            event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        self.body.extend(format!("{name}data: {event}\n\n").bytes());
        self
    }

    /// Adds token counts to the stream.
    pub(crate) fn usage(self, prompt: u64, completion: u64) -> Self {
        self.event(json!({ "choices": [], "usage": { "prompt_tokens": prompt, "completion_tokens": completion } }))
    }

    /// Adds a header.
    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    /// Sends the body so many bytes at a time, with a pause after each piece.
    pub(crate) fn dripping(self, chunk_bytes: usize, pause: Duration) -> Self {
        Self { chunk_bytes, pause, ..self }
    }

    /// Keeps the connection open and silent after the body, until the client hangs up.
    pub(crate) fn stalling(self) -> Self {
        Self { stalls: true, ..self }
    }
}
