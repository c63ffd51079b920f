//! The second wall, against a worker that runs hostile native code.

mod stand_in;

use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, process};

use async_trait::async_trait;
use paddock_policy::{GuestPath, Request, Visibility};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::Notify;

use crate::files::{Layout, Tree};
use crate::net::{Response, SendError};
use crate::runtime::{Call, Clock, Compiler, Failure, Isolation, Options, Plugin, Sandbox, Source};
use crate::{Access, Entry, Guard, NoAccess, Refusal, RequestRuling, Ruling};

const TIMEOUT: Duration = Duration::from_secs(120);
const COMPONENT: &str = r#"(component
    (core module $m (func (export "go")))
    (core instance $i (instantiate $m))
    (func (export "go") (canon lift (core func $i "go"))))"#;

/// Lets every file be read, and holds a call still as it opens `gate.txt`.
#[derive(Default)]
struct Reader {
    arrived: Notify,
    released: Notify,
}

#[async_trait]
impl Guard for Reader {
    fn visibility(&self, _: &GuestPath) -> Visibility {
        Visibility::Granted
    }
    fn may_write(&self, _: &GuestPath) -> bool {
        false
    }
    async fn read(&self, path: &GuestPath) -> Ruling {
        if path.as_str() == "gate.txt" {
            self.arrived.notify_one();
            self.released.notified().await;
        }
        Ruling::Allow
    }
    fn list(&self, _: &GuestPath, entries: Vec<Entry>) -> Vec<Entry> {
        entries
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

struct Fixture {
    folder: TempDir,
    sandbox: Sandbox,
    plugin: Plugin,
}

impl Fixture {
    /// The compiler exits with an error, and so fails this, if it is not confined.
    async fn new() -> Self {
        let (folder, program) = (TempDir::new().unwrap(), env::current_exe().unwrap());
        fs::write(folder.path().join("secret.txt"), "hunter2").unwrap();
        fs::write(folder.path().join("gate.txt"), "").unwrap();
        let compiler = Compiler::Child { program: program.clone(), args: Vec::new() };
        let mut options = Options::new(folder.path().join("cache"), compiler);
        options.worker = Some(program);
        let sandbox = Sandbox::new(options).unwrap().with_isolation(Isolation::Process);
        Self { plugin: load(&sandbox).await, sandbox, folder }
    }

    fn call(&self, guard: Arc<dyn Guard>, arguments: Value) -> Call {
        let mut call = Call::new("go", arguments, guard, Clock::new(TIMEOUT));
        let layout = Layout { root: self.folder.path().to_owned(), ..Layout::default() };
        call.tree = Some(Tree::open(layout).unwrap());
        call
    }

    async fn run(&self, call: Call) -> Result<Value, Failure> {
        Ok(serde_json::from_str(&self.plugin.call(call).await.result?.output).unwrap())
    }

    async fn ungranted(&self, arguments: Value) -> Result<Value, Failure> {
        self.run(self.call(Arc::new(NoAccess), arguments)).await
    }

    async fn pid(&self) -> Value {
        self.ungranted(json!({})).await.unwrap()
    }
}

async fn load(sandbox: &Sandbox) -> Plugin {
    sandbox.load(&Source::new(wat::parse_str(COMPONENT).unwrap()).unwrap()).await.unwrap()
}

async fn wait_for_end(pid: &Value) {
    while Path::new(&format!("/proc/{pid}")).exists() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

#[tokio::test]
async fn native_code_in_a_worker_reaches_no_file_socket_or_process() {
    let fixture = Fixture::new().await;
    let socket = fixture.folder.path().join("socket");
    let listeners = (TcpListener::bind("127.0.0.1:0").unwrap(), UnixListener::bind(&socket));
    let arguments = json!({
        "try": "escape",
        "file": fixture.folder.path().join("secret.txt"),
        "address": listeners.0.local_addr().unwrap(),
        "socket": socket,
        "pid": process::id(),
    });
    assert_eq!(fixture.ungranted(arguments.clone()).await.unwrap(), json!([]));
    assert_eq!(stand_in::escapes(&arguments).len(), 12, "each works outside a worker");
}

#[tokio::test]
async fn a_worker_holds_no_descriptor_of_the_hosts() {
    let fixture = Fixture::new().await;
    let file = fs::File::open(fixture.folder.path().join("secret.txt")).unwrap();
    let _inheritable = rustix::io::dup(&file).unwrap();
    let sandbox = Fixture::new().await;
    let open = fs::read_dir(format!("/proc/{}/fd", sandbox.pid().await)).unwrap();
    for target in open.map(|it| fs::read_link(it.unwrap().path()).unwrap()) {
        let is_own = target.ends_with("pagemap") || target == Path::new("/dev/null");
        assert!(is_own || !target.is_absolute(), "{target:?}");
    }
}

#[tokio::test]
async fn a_worker_cannot_use_the_grants_or_handles_of_another_call() {
    let (fixture, reader) = (Fixture::new().await, Arc::new(Reader::default()));
    let read = json!({ "try": "read", "path": "secret.txt", "hold": true });
    let granted = fixture.run(fixture.call(reader.clone(), read.clone()));
    let steal = async || {
        assert_eq!(fixture.ungranted(read.clone()).await.unwrap(), Value::Null);
        assert_eq!(fixture.ungranted(json!({ "try": "guess handles" })).await.unwrap(), json!([]));
    };
    let meanwhile = async {
        reader.arrived.notified().await;
        steal().await;
        reader.released.notify_one();
    };
    assert_eq!(tokio::join!(granted, meanwhile).0.unwrap(), "hunter2");
    // Now in the very worker that had the file open.
    steal().await;
}

#[tokio::test]
async fn a_worker_that_asks_ahead_of_the_next_call_does_not_get_that_call() {
    let fixture = Fixture::new().await;
    let first = fixture.pid().await;
    assert_eq!(fixture.ungranted(json!({ "try": "ask ahead" })).await.unwrap(), first);
    assert_ne!(fixture.pid().await, first);
    wait_for_end(&first).await;
}

#[tokio::test]
async fn the_host_holds_a_workers_requests_to_the_limits_itself() {
    let fixture = Fixture::new().await;
    let send = async |bytes: usize| {
        let mut call =
            fixture.call(Arc::new(NoAccess), json!({ "try": "requests", "bytes": bytes }));
        (call.limits.requests, call.limits.body_mb) = (3, 1);
        fixture.run(call).await
    };
    let judged = json!(["Denied", "Denied", "Denied", "OverLimit", "OverLimit"]);
    assert_eq!(send(1 << 20).await.unwrap(), judged);
    assert_eq!(send((1 << 20) + 1).await.unwrap()[0], "LargeBody");
    assert!(send(3 << 20).await.unwrap_err().to_string().contains("too long"));
}

#[tokio::test]
async fn a_worker_that_dies_stalls_or_babbles_fails_its_own_call_only() {
    let (fixture, reader) = (Fixture::new().await, Arc::new(Reader::default()));
    let read = json!({ "try": "read", "path": "secret.txt", "hold": true });
    let bystander = fixture.run(fixture.call(reader.clone(), read));
    let meanwhile = async {
        reader.arrived.notified().await;
        for (attempt, seconds, words) in [
            ("die", 120.0, "worker died (exit status: 9)"),
            ("garbage", 120.0, "a message is malformed"),
            ("huge", 120.0, "a message is too long"),
            ("describe", 120.0, "wrong kind"),
            ("stall", 0.1, "ran past its limit"),
            ("flood", 0.1, "ran past its limit"),
        ] {
            let pid = fixture.pid().await;
            let mut call = fixture.call(Arc::new(NoAccess), json!({ "try": attempt }));
            call.clock = Clock::new(Duration::from_secs_f64(seconds));
            let failure = fixture.run(call).await.unwrap_err().to_string();
            assert!(failure.contains(words), "{attempt}: {failure}");
            wait_for_end(&pid).await;
        }
        reader.released.notify_one();
    };
    assert_eq!(tokio::join!(bystander, meanwhile).0.unwrap(), "hunter2");
}

#[tokio::test]
async fn a_worker_serves_one_plugin_and_ends_with_it() {
    let Fixture { folder, sandbox, plugin } = Fixture::new().await;
    let twin = Fixture { plugin: load(&sandbox).await, sandbox: sandbox.clone(), folder };
    let own = Fixture { plugin, sandbox, folder: TempDir::new().unwrap() };
    let (pid, twins) = (own.pid().await, twin.pid().await);
    assert_ne!(pid, twins);
    assert_eq!((own.pid().await, twin.pid().await), (pid.clone(), twins));
    drop(own);
    wait_for_end(&pid).await;
}

#[tokio::test]
async fn the_host_never_loads_what_was_compiled_for_a_worker() {
    let fixture = Fixture::new().await;
    let source = Source::new(wat::parse_str(COMPONENT).unwrap()).unwrap();
    assert!(fixture.sandbox.load_cached(source.digest()).await.is_some());
    let inline = fixture.sandbox.with_isolation(Isolation::Inline);
    assert!(inline.load_cached(source.digest()).await.is_none());

    let options = Options::new(fixture.folder.path().join("other"), Compiler::InProcess);
    let unconfined = Sandbox::new(options).unwrap().with_isolation(Isolation::Process);
    assert!(unconfined.load(&source).await.unwrap_err().to_string().contains("Compiler::Child"));
}
