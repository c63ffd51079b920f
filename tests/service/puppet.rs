//! A model whose replies are written in each task, so that many runs can share it.

use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Deserializer, Value, json};

use crate::model_server::{ModelServer, Response};

const CUE: &str = "Play: ";

/// The task that gets these replies, each a text or `{ tool, args }`.
pub(crate) fn play(replies: Value) -> String {
    format!("{CUE}{replies}")
}

/// A reply that comes only once the puppet's latch is open.
pub(crate) fn held(reply: impl Into<Value>) -> Value {
    json!({ "held": reply.into() })
}

/// Holds threads until it is opened.
#[derive(Clone, Default)]
pub(crate) struct Latch(Arc<(Mutex<bool>, Condvar)>);

impl Latch {
    pub(crate) fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    pub(crate) fn wait(&self) {
        drop(self.0.1.wait_while(self.0.0.lock().unwrap(), |open| !*open).unwrap());
    }
}

pub(crate) struct Puppet {
    pub server: ModelServer,
    pub latch: Latch,
}

impl Puppet {
    pub(crate) fn start() -> Self {
        let latch = Latch::default();
        let holding = latch.clone();
        let server = ModelServer::with(move |request| {
            let task = request.task();
            let script = task.rsplit_once(CUE).map_or("[]", |(_, script)| script);
            let script: Value = Deserializer::from_str(script).into_iter().next().unwrap().unwrap();
            let mut reply = &script[request.texts("tool").len()];
            if let Some(later) = reply.get("held") {
                holding.wait();
                reply = later;
            }
            let response = match reply["tool"].as_str() {
                Some(tool) => Response::call(tool, reply["args"].clone()),
                None => Response::answer(reply.as_str().unwrap_or("Done.")),
            };
            response.usage(reply["tokens"].as_u64().unwrap_or(100), 10)
        });
        Self { server, latch }
    }
}
