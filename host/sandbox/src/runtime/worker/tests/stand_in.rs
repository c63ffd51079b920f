//! A worker that a plugin has taken over: it is confined as usual, and then runs native code of
//! its own. The `try` among its arguments says what it tries.

use std::io::{self, Write};
use std::net::{TcpStream, UdpSocket};
use std::os::unix::net::UnixStream;
use std::process::{self, Command};
use std::{env, fs, thread};

use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};
use serde_bytes::ByteBuf;
use serde_json::{Value, json};
use wasmtime_wasi_http::RequestOptions;

use crate::files::{At, FileId, FileOp, FileReply, Opening};
use crate::runtime::job::{Ended, Returned, Setup, Task};
use crate::runtime::message::{Reply, Request};
use crate::runtime::worker::child::Confined;
use crate::runtime::worker::http::{HttpReply, HttpRequest};
use crate::runtime::worker::is_worker;
use crate::runtime::worker::protocol::{Message, Ready};
use crate::runtime::{compile_child_main, is_compile_child};

#[allow(unsafe_code, reason = "code that runs before `main` is unsafe by definition")]
#[ctor::ctor(unsafe)]
fn take_over() {
    if is_compile_child() {
        compile_child_main();
        // What a file that had taken the compiler over would find.
        let escapes = fs::read_dir("/").is_ok() || UdpSocket::bind("127.0.0.1:0").is_ok();
        process::exit(escapes.into());
    }
    if is_worker() {
        process::exit(serve().is_err().into());
    }
}

fn serve() -> io::Result<()> {
    let mut worker = Confined::start()?;
    worker.main.receive_blocking::<ByteBuf>()?;
    worker.main.send_blocking(&Ready::Ok(()))?;
    loop {
        let (_, task): (Setup, Task) = worker.main.receive_blocking()?;
        let Task::Call { arguments, .. } = task else { return Ok(()) };
        let arguments: Value = serde_json::from_str(&arguments)?;
        let answer = attempt(&mut worker, &arguments)?.to_string();
        let returned = match arguments["try"] == "describe" {
            true => Returned::Description(postcard::from_bytes(&[0; 4]).map_err(io::Error::other)?),
            false => Returned::Answer(Ok(answer)),
        };
        let ended = Ended { result: Ok(returned), was_refused_memory: false };
        if arguments["try"] == "ask ahead" {
            worker.main.queue(&Message::Ended(ended))?;
            worker.main.send_blocking(&Message::Ask(open("secret.txt")))?;
        } else {
            worker.main.send_blocking(&Message::Ended(ended))?;
        }
    }
}

fn attempt(worker: &mut Confined, arguments: &Value) -> io::Result<Value> {
    let text = |key: &str| arguments[key].as_str().unwrap_or_default();
    let mut ask = |request| {
        worker.main.send_blocking(&Message::Ask(request))?;
        worker.main.receive_blocking::<Reply>()
    };
    Ok(match text("try") {
        "escape" => json!(escapes(arguments)),
        "read" => {
            let file = match ask(open(text("path")))? {
                Reply::File(Ok(FileReply::Opened(opened))) => opened.id,
                _ => return Ok(Value::Null),
            };
            let content = read(&mut ask, file)?;
            if arguments["hold"] == true {
                ask(open("gate.txt"))?;
            }
            content
        }
        "guess handles" => {
            let guesses = (0..64).map(|id| read(&mut ask, FileId(id)));
            guesses.filter(|it| !matches!(it, Ok(Value::Null))).collect::<io::Result<_>>()?
        }
        "requests" => (0..5).map(|_| request(worker, arguments)).collect::<io::Result<_>>()?,
        "garbage" => raw(&[&3_u64.to_le_bytes()[..], b"\xff\xff\xff"].concat())?,
        "huge" => raw(&(1_u64 << 40).to_le_bytes())?,
        "flood" => loop {
            worker.main.send_blocking(&Message::Tell(Request::WallClock))?;
        },
        "stall" => stall(),
        "die" => process::exit(9),
        _ => json!(process::id()),
    })
}

/// The names of the things that native code can do here.
pub(super) fn escapes(arguments: &Value) -> Vec<&'static str> {
    let text = |key: &str| arguments[key].as_str().unwrap_or_default();
    let test = Pid::from_raw(arguments["pid"].as_i64().unwrap() as i32).unwrap();
    let attempts = [
        ("read", fs::read(text("file")).is_ok()),
        ("stat", fs::metadata(text("file")).is_ok()),
        ("write", fs::write(format!("{}.new", text("file")), "x").is_ok()),
        ("proc", fs::read(format!("/proc/{}/environ", test.as_raw_pid())).is_ok()),
        ("tcp", TcpStream::connect(text("address")).is_ok()),
        ("udp", UdpSocket::bind("127.0.0.1:0").is_ok()),
        ("unix", UnixStream::connect(text("socket")).is_ok()),
        ("spawn", Command::new("/bin/true").status().is_ok()),
        ("thread", thread::Builder::new().spawn(|| ()).is_ok()),
        ("signal", kill_process(test, Signal::CONT).is_ok()),
        ("outlive", set_parent_process_death_signal(None).is_ok()),
        ("environment", env::var_os("CARGO_MANIFEST_DIR").is_some()),
    ];
    attempts.into_iter().filter_map(|(name, has_worked)| has_worked.then_some(name)).collect()
}

fn open(path: &str) -> Request {
    let at = At { folder: FileId::ROOT, path: path.to_owned(), follow: true };
    Request::File(FileOp::Open(at, Opening { read: true, ..Opening::default() }))
}

fn read(ask: &mut impl FnMut(Request) -> io::Result<Reply>, file: FileId) -> io::Result<Value> {
    Ok(match ask(Request::File(FileOp::Read { file, offset: 0, length: 99 }))? {
        Reply::File(Ok(FileReply::Read { bytes, .. })) => String::from_utf8_lossy(&bytes).into(),
        _ => Value::Null,
    })
}

/// Sends a request with no regard for the call's limits.
fn request(worker: &mut Confined, arguments: &Value) -> io::Result<Value> {
    let (head, ()) = http::Request::post("http://shop.test/").body(()).unwrap().into_parts();
    let body = vec![0; arguments["bytes"].as_u64().unwrap() as usize];
    worker.http.send_blocking(&HttpRequest::new(&head, Ok(body), RequestOptions::default()))?;
    Ok(format!("{:?}", worker.http.receive_blocking::<HttpReply>()?.unwrap_err()).into())
}

/// Writes to the socket of its HTTP requests.
fn raw(bytes: &[u8]) -> io::Result<Value> {
    io::stdout().write_all(bytes).and_then(|()| io::stdout().flush())?;
    stall()
}

fn stall() -> ! {
    loop {
        thread::park();
    }
}
