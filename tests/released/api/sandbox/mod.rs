//! The released items of `paddock_sandbox`.

mod files;
mod net;
mod runtime;

use std::fmt::Debug;

use async_trait::async_trait;
use paddock_policy::{GuestPath, Request, Visibility};
use paddock_sandbox::net::{Response, SendError};
use paddock_sandbox::{
    Access, Entry, Excerpt, Guard, Limits, NoAccess, Passage, Refusal, Ruling, Search,
};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::released::api::checks::{PanicSafe, ThreadSafe, fields, implements, sendable, variants};

variants!(Access<'static>: {
    Read(&'static GuestPath),
    Write(&'static GuestPath),
    Http(&'static Request),
    Other(&'static str),
});
implements!(Access<'static>: Clone + Copy + Debug + ThreadSafe + PanicSafe);

fields!(Entry: { path: GuestPath, folder: bool });
implements!(Entry: Clone + Debug + PartialEq + Eq + ThreadSafe + PanicSafe);

fields!(Excerpt: { path: GuestPath, heading: String, text: String, modified: String });
implements!(Excerpt: Clone + Debug + PartialEq + Eq + ThreadSafe + PanicSafe);

implements!(Box<dyn Guard>: Send + Sync);

struct OwnGuard;

#[async_trait]
impl Guard for OwnGuard {
    fn visibility(&self, _: &GuestPath) -> Visibility {
        unimplemented!()
    }

    fn may_write(&self, _: &GuestPath) -> bool {
        unimplemented!()
    }

    async fn read(&self, _: &GuestPath) -> Ruling {
        unimplemented!()
    }

    fn list(&self, _: &GuestPath, _: Vec<Entry>) -> Vec<Entry> {
        unimplemented!()
    }

    fn uses_state(&self) {
        unimplemented!()
    }

    fn refused(&self, _: Access<'_>, _: Refusal) {
        unimplemented!()
    }

    async fn request(&self, _: &Request) -> Passage {
        unimplemented!()
    }

    async fn responded(&self, _: &Request, _: Result<&Response, &SendError>) -> Ruling {
        unimplemented!()
    }
}

fn guard_may_create_folder(it: &dyn Guard, path: &GuestPath) -> bool {
    Guard::may_create_folder(it, path)
}

async fn guard_search(it: &dyn Guard, query: &str, limit: u32) -> Search {
    sendable(Guard::search(it, query, limit)).await
}

fields!(Limits: {
    memory_mb: u32,
    output_kb: u32,
    write_mb: u32,
    files: u32,
    open_files: u32,
    requests: u32,
    body_mb: u32,
    ..
});
implements!(
    Limits: Clone + Copy + Debug + PartialEq + Eq + DeserializeOwned + JsonSchema + Default
        + ThreadSafe + PanicSafe
);

const _: NoAccess = NoAccess;
implements!(NoAccess: Clone + Copy + Debug + Guard + ThreadSafe + PanicSafe);

variants!(Passage: {
    Send { private_address: bool, idempotency_key: Option<String> },
    Replay(Result<Response, SendError>),
    Refuse,
    Halt,
});
implements!(Passage: Clone + Debug + ThreadSafe + PanicSafe);

variants!(Refusal: { Policy, Sandbox(String) });
implements!(Refusal: Clone + Debug + PartialEq + Eq + ThreadSafe + PanicSafe);

variants!(Ruling: { Allow, Refuse, Halt });
implements!(Ruling: Clone + Copy + Debug + PartialEq + Eq + ThreadSafe + PanicSafe);

variants!(Search: { Found(Vec<Excerpt>), Failed(String), Halt });
implements!(Search: Clone + Debug + ThreadSafe + PanicSafe);
