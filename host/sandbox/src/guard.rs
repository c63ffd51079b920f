//! The questions that the sandbox puts to its embedder while a call runs.

use async_trait::async_trait;
use paddock_policy::{Exec, GuestPath, Marks, Request, Visibility};

use crate::reply::{Response, SendError};

/// Judges and records the accesses of one call. `/tmp` and `/.state` need no ruling.
#[async_trait]
pub trait Guard: Send + Sync {
    /// How much of `path` the guest may know. Asked before the disk is touched, and often.
    fn visibility(&self, path: &GuestPath) -> Visibility;

    /// Whether a change to `path` may be staged. The diff is judged once the call has succeeded.
    fn may_write(&self, path: &GuestPath) -> bool;

    /// Whether a new folder at `path` may be staged, as one on the way to a write grant may.
    fn may_create_folder(&self, path: &GuestPath) -> bool {
        self.may_write(path)
    }

    /// The guest is about to learn the content, size or times of an existing, visible file.
    async fn read(&self, path: &GuestPath) -> Ruling;

    /// The guest lists a folder. Takes its visible entries and returns those to show.
    fn list(&self, folder: &GuestPath, entries: Vec<Entry>) -> Vec<Entry>;

    /// The guest looks into `/.state`, and so may learn what an earlier run knew.
    fn uses_state(&self);

    /// An access was turned down without a ruling. The guest is not told why.
    fn refused(&self, access: Access<'_>, refusal: Refusal);

    /// The guest searches the operator's documents. Only what it may read may be in the answer.
    async fn search(&self, _query: &str, _limit: u32) -> Search {
        Search::Failed("this workspace has no index".to_owned())
    }

    /// A request is about to leave. A call has one request under way at a time.
    async fn request(&self, request: &Request) -> RequestRuling;

    /// What became of a request that was sent. The guest waits for this ruling.
    async fn responded(&self, request: &Request, reply: Result<&Response, &SendError>) -> Ruling;

    /// The tools that the guest may call.
    fn tools(&self) -> Vec<CallableTool> {
        Vec::new()
    }

    /// The guest calls a tool, and waits for its output. `arguments` is the guest's own text.
    async fn call(&self, _tool: &str, _arguments: &str) -> Result<String, Denial> {
        Err(Denial::Error("this host lets no plugin call a tool".to_owned()))
    }

    /// The guest is about to start a native program.
    async fn exec(&self, _exec: &Exec) -> Result<(), Denial> {
        Err(Denial::Error("this host lets no plugin start a program".to_owned()))
    }

    /// Whether that program may see a visible file or folder. Its reads are not put to the guard,
    /// so a yes stands for a read. Asked of every entry before each start.
    fn shows_program(&self, _path: &GuestPath, _is_folder: bool) -> bool {
        false
    }

    /// The marks of all that the program can know now. It gets no cache that was filled with more.
    fn marks(&self) -> Marks {
        Marks::default()
    }
}

/// A tool that a guest may call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CallableTool {
    /// Its name.
    pub name: String,
    /// What it does.
    pub description: String,
    /// Its JSON Schema, as text.
    pub input_schema: String,
}

impl CallableTool {
    /// A tool with this name, description and schema.
    pub fn new(name: String, description: String, input_schema: String) -> Self {
        Self { name, description, input_schema }
    }
}

/// Why a guest does not get the call or the program that it asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Denial {
    /// The guest gets this error.
    Error(String),
    /// The instance is dropped at once, with its stage.
    Halt,
}

/// A name in a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The entry's whole path.
    pub path: GuestPath,
    /// Whether it is a folder.
    pub folder: bool,
}

/// The answer to a search through the `knowledge` import.
#[derive(Clone, Debug)]
pub enum Search {
    /// The passages, best first.
    Found(Vec<Excerpt>),
    /// The guest gets this error.
    Failed(String),
    /// The instance is dropped at once, with its stage.
    Halt,
}

/// A passage of one of the operator's documents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    /// The file that the passage is from.
    pub path: GuestPath,
    /// The headings above it.
    pub heading: String,
    /// The passage's text.
    pub text: String,
    /// When the file was last changed, in RFC 3339.
    pub modified: String,
}

/// What the guest tried.
#[derive(Clone, Copy, Debug)]
pub enum Access<'a> {
    /// To read, list or inspect a path.
    Read(&'a GuestPath),
    /// To create, change, move or delete a path.
    Write(&'a GuestPath),
    /// To send a request.
    Http(&'a Request),
    /// Something with no valid path or URL, such as `read ../x` or `open a socket`.
    Other(&'a str),
}

/// Who turned an access down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// [`Guard::visibility`] or [`Guard::may_write`] said no, or there is no `/.state`.
    Policy,
    /// The sandbox, for the reason given: a protected path, a link, a quota.
    Sandbox(String),
}

/// Whether the guest may go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    /// Yes.
    Allow,
    /// The guest gets an error that it can handle.
    Refuse,
    /// The instance is dropped at once, with its stage.
    Halt,
}

/// What to do with a request.
#[derive(Clone, Debug)]
pub enum RequestRuling {
    /// Send it, once.
    Send {
        /// Whether the host may be at a private or loopback address.
        private_address: bool,
        /// The value for the `Idempotency-Key` header of a side effect.
        idempotency_key: Option<String>,
    },
    /// Send nothing and give the guest what an earlier attempt got.
    Replay(Result<Response, SendError>),
    /// The guest gets an error that it can handle.
    Refuse,
    /// The instance is dropped at once, with its stage.
    Halt,
}

/// A guard that refuses everything and records nothing.
#[derive(Clone, Copy, Debug)]
pub struct NoAccess;

#[async_trait]
impl Guard for NoAccess {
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

    async fn request(&self, _: &Request) -> RequestRuling {
        RequestRuling::Refuse
    }

    async fn responded(&self, _: &Request, _: Result<&Response, &SendError>) -> Ruling {
        Ruling::Refuse
    }
}
