//! A web server on loopback for plugins to talk to.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// A request that arrived whole.
#[derive(Clone, Debug)]
pub(crate) struct Visit {
    /// Such as `POST /refunds`.
    pub line: String,
    pub headers: Vec<String>,
    pub body: String,
    /// The body as it was sent, for one that is not text.
    pub bytes: Vec<u8>,
}

impl Visit {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

/// A status and a body. `None` hangs up without a word.
pub(crate) type Answer = Option<(u16, String)>;

pub(crate) struct Site {
    address: SocketAddr,
    visits: Arc<Mutex<Vec<Visit>>>,
}

impl Site {
    /// Answers everything with 200 and `ok`.
    pub(crate) fn start() -> Self {
        Self::with(|_, _| Some((200, "ok".into())))
    }

    /// Answers each request on a thread of its own. `answer` also gets how many came before.
    pub(crate) fn with(answer: impl Fn(&Visit, usize) -> Answer + Send + Sync + 'static) -> Self {
        Self::serve(move |visit, earlier| {
            answer(visit, earlier).map(|(status, body)| (status, "text/plain", body.into_bytes()))
        })
    }

    /// Answers everything with 200, and the type and bytes that `answer` gives.
    pub(crate) fn with_bytes(answer: fn(&Visit) -> (&'static str, Vec<u8>)) -> Self {
        Self::serve(move |visit, _| Some(answer(visit)).map(|(kind, body)| (200, kind, body)))
    }

    fn serve(
        answer: impl Fn(&Visit, usize) -> Option<(u16, &'static str, Vec<u8>)> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let site = Self { address: listener.local_addr().unwrap(), visits: Arc::default() };
        let (visits, answer) = (Arc::clone(&site.visits), Arc::new(answer));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (visits, answer) = (Arc::clone(&visits), Arc::clone(&answer));
                thread::spawn(move || -> io::Result<()> {
                    let visit = read(&stream)?;
                    let mut all = visits.lock().unwrap();
                    all.push(visit.clone());
                    let earlier = all.len() - 1;
                    drop(all);
                    let Some((status, kind, body)) = answer(&visit, earlier) else { return Ok(()) };
                    let length = body.len();
                    let head = format!(
                        "HTTP/1.1 {status} Test\r\nconnection: close\r\ncontent-type: {kind}\r\ncontent-length: {length}\r\n\r\n"
                    );
                    stream.write_all(&[head.into_bytes(), body].concat())
                });
            }
        });
        site
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// A grant of every method on every path, quoted for YAML.
    pub(crate) fn grant(&self) -> String {
        format!("\"* {}\"", self.url("/**"))
    }

    pub(crate) fn visits(&self) -> Vec<Visit> {
        self.visits.lock().unwrap().clone()
    }

    /// The method and path of each visit.
    pub(crate) fn lines(&self) -> Vec<String> {
        self.visits().into_iter().map(|visit| visit.line).collect()
    }
}

fn read(stream: &TcpStream) -> io::Result<Visit> {
    let mut reader = BufReader::new(stream);
    let mut head =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let line = head.next().and_then(|line| Some(line.strip_suffix(" HTTP/1.1")?.to_owned()));
    let line = line.ok_or(io::ErrorKind::UnexpectedEof)?;
    let mut visit = Visit { line, headers: head.collect(), body: String::new(), bytes: Vec::new() };
    let mut body = vec![0; visit.header("content-length").map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut body)?;
    visit.body = String::from_utf8_lossy(&body).into_owned();
    visit.bytes = body;
    Ok(visit)
}
