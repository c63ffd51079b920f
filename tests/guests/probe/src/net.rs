//! Operations on the network.

use std::collections::BTreeMap;
use std::mem;
use std::net::{TcpStream, ToSocketAddrs};

use paddock_sdk::http::{self, Request};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Outcome, Stop};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Op {
    /// Gives `{"status": n, "headers": {name: value}, "body": text}`.
    Http(Box<Http>),
    /// Opens a socket to `host:port`.
    TcpConnect { address: String },
    /// Gives the addresses of a name.
    Lookup { host: String },
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Http {
    /// GET if left out.
    method: Option<String>,
    /// Without it, `scheme` (http if left out), `authority` and `path` go out exactly as given.
    url: Option<String>,
    scheme: Option<String>,
    authority: String,
    path: String,
    headers: BTreeMap<String, String>,
    body: String,
    /// Sends a body of this many bytes instead.
    body_size: Option<usize>,
    /// Sends the request this many times, up to the first error, and gives the last reply.
    repeat: Option<usize>,
    /// If false, the request is left under way and there is nothing to report.
    wait: Option<bool>,
    /// Drops the request as soon as it has started. There is nothing to report.
    abandon: bool,
}

impl Op {
    pub(crate) fn perform(self) -> Outcome {
        match self {
            Self::Http(op) => {
                Ok((0..op.repeat.unwrap_or(1)).try_fold(Value::Null, |_, _| op.send())?)
            }
            Self::TcpConnect { address } => Ok(TcpStream::connect(address).map(|_| Value::Null)?),
            Self::Lookup { host } => {
                Ok((host, 0).to_socket_addrs()?.map(|it| it.ip().to_string()).collect())
            }
        }
    }
}

impl Http {
    fn request(&self) -> Result<Request, http::Error> {
        let method = self.method.as_deref().unwrap_or("GET");
        let scheme = self.scheme.as_deref().unwrap_or("http");
        let mut request = match &self.url {
            Some(url) => Request::new(method, url)?,
            None => Request::from_parts(method, scheme, &self.authority, &self.path),
        };
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        Ok(request.body(self.body_size.map_or_else(|| self.body.clone(), |n| "x".repeat(n))))
    }

    fn send(&self) -> Result<Value, http::Error> {
        let pending = self.request()?.start()?;
        if self.abandon {
            return Ok(Value::Null);
        }
        if self.wait == Some(false) {
            mem::forget(pending);
            return Ok(Value::Null);
        }
        let reply = pending.wait()?;
        let headers: Map<_, _> =
            reply.headers.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
        Ok(json!({ "status": reply.status, "headers": headers, "body": reply.text() }))
    }
}

impl From<http::Error> for Stop {
    fn from(error: http::Error) -> Self {
        Self::Failed(match error {
            http::Error::Host(code) => format!("{code:?}").replace("ErrorCode::", ""),
            other => format!("{other:?}"),
        })
    }
}
