//! A server that records what reaches it and answers with any bytes at all.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

/// What came on one connection.
#[derive(Clone, Debug, Default)]
pub(super) struct Arrival {
    /// Such as `GET /a`, or empty if nothing was sent.
    pub(super) line: String,
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: String,
}

impl Arrival {
    /// All values of a header, joined.
    pub(super) fn header(&self, name: &str) -> String {
        let named = self.headers.iter().filter(|(own, _)| own == name);
        named.map(|(_, value)| value.as_str()).collect::<Vec<_>>().join(", ")
    }

    async fn read(stream: &mut TcpStream) -> std::io::Result<Self> {
        let mut lines = BufReader::new(stream).lines();
        let line = lines.next_line().await?.unwrap_or_default().replace(" HTTP/1.1", "");
        let mut arrival = Self { line, ..Self::default() };
        while let Some((name, value)) =
            lines.next_line().await?.unwrap_or_default().split_once(": ")
        {
            arrival.headers.push((name.to_owned(), value.to_owned()));
        }
        let length = arrival.header("content-length").parse().unwrap_or(0);
        lines.into_inner().take(length).read_to_string(&mut arrival.body).await?;
        Ok(arrival)
    }
}

pub(super) struct Server {
    pub(super) authority: String,
    arrivals: Arc<Mutex<Vec<Arrival>>>,
    _task: JoinSet<()>,
}

impl Server {
    /// Writes what `answer` gives and hangs up.
    pub(super) async fn start<B: Into<Vec<u8>>>(
        answer: impl Fn(&Arrival) -> B + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let authority = listener.local_addr().unwrap().to_string();
        let arrivals = Arc::<Mutex<Vec<Arrival>>>::default();
        let record = Arc::clone(&arrivals);
        let mut task = JoinSet::new();
        task.spawn(async move {
            while let Ok((mut stream, _)) = listener.accept().await {
                let arrival = Arrival::read(&mut stream).await.unwrap_or_default();
                let bytes: Vec<u8> = answer(&arrival).into();
                record.lock().unwrap().push(arrival);
                let _hung_up = stream.write_all(&bytes).await;
            }
        });
        Self { authority, arrivals, _task: task }
    }

    /// Answers everything with 200.
    pub(super) async fn ok() -> Self {
        Self::start(|_| reply(200, "", "ok")).await
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.authority)
    }

    /// A grant such as `GET http://127.0.0.1:4000/api/**`.
    pub(super) fn grant(&self, method: &str, path: &str) -> String {
        format!("{method} {}", self.url(path))
    }

    pub(super) fn arrivals(&self) -> Vec<Arrival> {
        self.arrivals.lock().unwrap().clone()
    }

    pub(super) fn lines(&self) -> Vec<String> {
        self.arrivals().into_iter().map(|arrival| arrival.line).collect()
    }
}

/// A well-formed reply. Each line of `headers` ends in CRLF.
pub(super) fn reply(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} Status\r\n{headers}content-length: {}\r\n\r\n{body}", body.len())
}
