//! Whatever a worker sends, the host neither panics nor gives anything away.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::Builder;
use tokio::sync::mpsc::unbounded_channel;

use super::channel::{Inbox, encode};
use super::http::HttpRequest;
use super::protocol::{Message, Ready};
use crate::NoAccess;
use crate::files::{Layout, Tree};
use crate::net::Egress;
use crate::runtime::broker::{CallBroker, Surroundings};
use crate::runtime::console::Console;
use crate::runtime::language::Language;
use crate::runtime::message::{Broker, Reply};
use crate::runtime::{Call, Clock, bounded};

/// Messages, each after one byte for its length.
const MESSAGES: &[&str] = &[
    // Creates `tmp/a`, writes to it, cuts it, reads it and closes it.
    "\x11\0\0\0\0\x05tmp/a\x01\x01\x01\x01\0\0\0\x09\0\0\x03\x01\x01\x02\x02hi\x05\0\0\x04\x01\x03\x06\0\0\x02\x01\0\x09\x04\x01\0\x01\x01",
    // Opens a file that is not granted, and reads it.
    "\x12\0\0\0\0\x06secret\x01\x01\0\0\0\0\0\x06\0\0\x02\x01\0\x09",
    // Makes a folder, moves it and lists the root.
    "\x0b\0\0\x07\0\x05tmp/d\0\x13\0\0\x0a\0\x05tmp/d\0\0\x05tmp/e\0\x04\0\0\x05\0\x04\0\0\x06\x01",
    // Reads a clock, prints, looks up a name, calls a tool and starts a program.
    "\x02\0\x01\x06\x01\x03\0\x02hi\x05\x01\x04\x02\x01a\x07\0\x08\x01t\x02{}\x09\0\x0b\x01\x02ls\0\0\0",
    // Ends with an answer, and with a description.
    "\x08\x02\0\0\0\x02ok\0\x12\x02\0\x02\x011\0\x01\x01t\0\x02{}\0\x01\0\0\0",
];
/// A method, a scheme, an authority, a path and a header; and one request as it is sent.
const REQUESTS: &[&str] = &[
    "POST http shop.test /a a b",
    "PUT https api.shop.test:443 /orders/A1001?fields=a%20b,c accept text/plain",
    "\x03GET\x05https\x01a\x01/\0\x01\x01\x01\x01\0\0",
];

/// An inbox that holds `bodies`, each with its header.
fn inbox<'a>(bodies: impl IntoIterator<Item = &'a [u8]>) -> Inbox {
    let mut inbox = Inbox::default();
    for body in bodies {
        inbox.bytes.extend([&(body.len() as u64).to_le_bytes()[..], body].concat());
    }
    inbox
}

#[test]
fn messages() {
    let (folder, egress) = (TempDir::new().unwrap(), Egress::new());
    fs::write(folder.path().join("secret"), "hunter2").unwrap();
    let tree = Tree::open(Layout { root: folder.path().to_owned(), ..Layout::default() }).unwrap();
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    paddock_fuzz::bytes!(5000, MESSAGES, |input| {
        // As it is, which tries the header.
        let mut raw = Inbox::default();
        raw.bytes.extend(input);
        let _ = raw.take::<Message>(4096);

        let mut rest = input;
        let mut inbox = inbox(std::iter::from_fn(|| {
            let length = usize::from(*rest.split_off_first()?);
            rest.split_off(..length.min(rest.len()))
        }));
        let mut call = Call::new("", Value::Null, Arc::new(NoAccess), Clock::new(Duration::MAX));
        (call.tree, call.limits.write_mb) = (Some(tree.clone()), 1);
        let (console, halt) = (&Console::new(), unbounded_channel().0);
        let language = Language::Other;
        let broker = CallBroker::new(
            call,
            Surroundings { console, egress: &egress, language, read_only: false, halt },
        );
        let mut decoded = None;
        while let Ok(Some(message)) = inbox.take(4096) {
            decoded = Some(());
            if let Message::Ask(request) | Message::Tell(request) = message {
                let (reply, mut bytes): (Reply, _) =
                    (runtime.block_on(broker.ask(request)).unwrap(), Vec::new());
                encode(&reply, &mut bytes).unwrap();
                assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"));
            }
        }
        assert!(broker.into_files().finish().unwrap().is_empty());
        decoded
    });
}

#[test]
fn http_requests() {
    paddock_fuzz::bytes!(5000, REQUESTS, |input| {
        let _ = inbox([input]).take::<Ready>(4096);
        let _ = inbox([input]).take::<HttpRequest>(4096).map(|it| it?.head());

        // Few edits keep the lengths right, so the fields are also framed here.
        let mut words = input.split(|byte| *byte == b' ');
        let [method, scheme, authority, path, name, value] = [(); 6].map(|()| words.next());
        let fields = (method?, scheme?, authority?, path?, Vec::from_iter(name.zip(value)));
        let framed = postcard::to_stdvec(&(fields, [0_u8; 4])).unwrap();
        let head = inbox([&framed[..]]).take::<HttpRequest>(4096).ok()??.head()?;
        assert!(head.method.as_str().len() <= 300 && head.uri.authority().is_some());
        Some(())
    });
}

mod decoding {
    use super::*;

    #[test]
    fn every_seed_is_whole_messages() {
        for seed in MESSAGES {
            let mut rest = seed.as_bytes();
            while let Some(&length) = rest.split_off_first() {
                let body = rest.split_off(..usize::from(length)).unwrap();
                assert!(matches!(inbox([body]).take::<Message>(99), Ok(Some(_))), "{body:?}");
            }
        }
    }

    #[test]
    fn a_list_cannot_be_longer_than_its_limit() {
        let decode = |words: usize| {
            let exec = (0_u8, 11_u8, vec![""; words], "", 0_u8, 0_u8);
            inbox([&postcard::to_stdvec(&exec).unwrap()[..]]).take::<Message>(usize::MAX).is_ok()
        };
        assert!(decode(bounded::MAX_ITEMS) && !decode(bounded::MAX_ITEMS + 1));
    }
}
