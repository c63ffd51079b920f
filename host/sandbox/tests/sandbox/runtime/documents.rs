//! How the host runs the extractor. These tests use one that misbehaves when a document says so.

use std::sync::LazyLock;
use std::time::Duration;

use futures::future::join_all;
use paddock_sandbox::runtime::{
    Clock, Compiler, Documents, ExtractError, Failure, Options, Plugin, Sandbox, Source,
};
use serde_json::json;
use tempfile::TempDir;
use tokio::time::timeout;

use super::{assert_says, bare_call, output, wat};
use crate::support::TIMEOUT;

const BRIEF: Duration = Duration::from_millis(300);

const LIBC: &str = r#"(core module $libc (memory (export "memory") 1)
        (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 64))
    (core instance $libc (instantiate $libc))
    (alias core export $libc "memory" (core memory $memory))
    (alias core export $libc "realloc" (core func $realloc))"#;

/// Goes by the first byte: `0` spins, `1` crashes, `2` takes all memory, and `3` is refused with
/// the document as the message. Any other document is its own text.
static EXTRACTOR: LazyLock<Source> = LazyLock::new(|| {
    let starts = |digit: u8| format!("(i32.eq (i32.load8_u (local.get 0)) (i32.const {digit}))");
    let [spin, crash, grow, refuse] = b"0123".map(starts);
    wat::source(&format!(
        r#"(component {LIBC}
            (core module $m (import "" "memory" (memory 1))
                (func (export "text") (param i32 i32) (result i32)
                    (if {spin} (then (loop (br 0))))
                    (if {crash} (then unreachable))
                    (if {grow} (then
                        (loop (br_if 0 (i32.ge_s (memory.grow (i32.const 16)) (i32.const 0))))
                        unreachable))
                    (i32.store (i32.const 0) {refuse})
                    (i32.store (i32.const 4) (local.get 0))
                    (i32.store (i32.const 8) (local.get 1))
                    i32.const 0))
            (core instance $i (instantiate $m (with "" (instance $libc))))
            (func $text (param "document" (list u8)) (result (result string (error string)))
                (canon lift (core func $i "text") (memory $memory) (realloc $realloc)))
            (instance $extract (export "text" (func $text)))
            (export "paddock:documents/extract@0.1.0" (instance $extract)))"#
    ))
});

/// Exports `read(document, times)`, which gives the last of so many answers.
fn caller() -> Source {
    wat::source(&format!(
        r#"(component
            (import "paddock:documents/extract@0.1.0" (instance $extract (export "text"
                (func (param "document" (list u8)) (result (result string (error string)))))))
            {LIBC}
            (core func $text (canon lower (func $extract "text") (memory $memory) (realloc $realloc)))
            (core module $m (import "" "text" (func $text (param i32 i32 i32)))
                (func (export "read") (param i32 i32) (param $times i32) (result i32)
                    (loop
                        (call $text (local.get 0) (local.get 1) (i32.const 0))
                        (br_if 0 (local.tee $times (i32.sub (local.get $times) (i32.const 1)))))
                    i32.const 0))
            (core instance $i (instantiate $m (with "" (instance (export "text" (func $text))))))
            (func (export "read") (param "document" string) (param "times" u32)
                (result (result string (error string)))
                (canon lift (core func $i "read") (memory $memory) (realloc $realloc))))"#
    ))
}

struct Fixture {
    sandbox: Sandbox,
    caller: Plugin,
    _cache: TempDir,
}

impl Fixture {
    /// The caller is compiled before `tune` applies, and the extractor is not.
    async fn new(tune: impl FnOnce(&mut Options)) -> Self {
        let cache = TempDir::new().unwrap();
        let mut options = Options::new(cache.path().join("cache"), Compiler::InProcess);
        options.extractor = Some(EXTRACTOR.bytes());
        options.extract_timeout = Duration::from_secs(86_400);
        crate::support::open(options.clone()).unwrap().load(&caller()).await.unwrap();
        tune(&mut options);
        let sandbox = crate::support::open(options).unwrap();
        Self { caller: sandbox.load(&caller()).await.unwrap(), sandbox, _cache: cache }
    }

    async fn read(&self, document: &str) -> Result<String, Failure> {
        self.read_within(Clock::new(TIMEOUT), document, 1).await
    }

    async fn read_within(
        &self,
        clock: Clock,
        document: &str,
        times: u32,
    ) -> Result<String, Failure> {
        let mut call = bare_call("read", json!({ "document": document, "times": times }));
        call.clock = clock;
        output(&self.caller, call).await
    }
}

#[tokio::test]
async fn a_plugin_gets_the_text_or_the_reason_why_there_is_none() {
    let fixture = Fixture::new(|options| options.extract_memory_mb = 8).await;
    assert_eq!(fixture.read("words").await.unwrap(), "words");
    for (document, cause) in [("1", "crashes the parser"), ("2", "over 8 MiB"), ("3 no", "3 no")] {
        let Err(Failure::Tool(message)) = fixture.read(document).await else { panic!("{cause}") };
        assert_says(message, cause);
    }
    let slow = Fixture::new(|options| options.extract_timeout = BRIEF).await;
    assert_says(slow.read("0").await.unwrap_err(), "it takes over 300ms to read; split it");
    let bare = Fixture::new(|options| options.extractor = None).await;
    assert_says(bare.read("words").await.unwrap_err(), "has no extractor");
}

#[tokio::test]
async fn the_host_reads_documents_too_up_to_their_limit() {
    let fixture = Fixture::new(|_| {}).await;
    let documents = fixture.sandbox.documents();
    assert_eq!(documents.text(b"words".into()).await.unwrap(), "words");
    let refused = documents.text(vec![0; Documents::MAX_BYTES + 1]).await;
    assert!(matches!(refused, Err(ExtractError::Unreadable(it)) if it.contains("than 50 MiB")));
}

#[tokio::test]
async fn extraction_counts_against_the_callers_deadline() {
    let fixture = Fixture::new(|_| {}).await;
    for (document, times) in [("0", 1), ("words", u32::MAX)] {
        let ended = fixture.read_within(Clock::new(BRIEF), document, times).await;
        assert_eq!(ended, Err(Failure::Timeout(BRIEF)));
    }
}

#[tokio::test]
async fn compiling_does_not_count_and_its_failure_ends_the_call() {
    let args = vec!["-c".into(), "/bin/sleep 2".into()];
    let slow = Compiler::Child { program: "/bin/sh".into(), args };
    let fixture = Fixture::new(|options| options.compiler = slow).await;
    let ended = fixture.read_within(Clock::new(Duration::from_secs(1)), "words", u32::MAX).await;
    assert!(matches!(&ended, Err(Failure::Host(it)) if it.contains("extractor")), "{ended:?}");
}

#[tokio::test]
async fn nothing_is_extracted_for_a_call_whose_clock_stands_still() {
    let (fixture, clock) = (Fixture::new(|_| {}).await, Clock::new(TIMEOUT));
    fixture.read("compiled").await.unwrap();
    let asking = clock.pause();
    let mut read = Box::pin(fixture.read_within(clock, "words", 1));
    assert!(timeout(BRIEF, &mut read).await.is_err());
    drop(asking);
    assert_eq!(read.await.unwrap(), "words");
}

#[tokio::test]
async fn dropping_a_call_ends_its_extraction() {
    let fixture = Fixture::new(|_| {}).await;
    fixture.read("compiled").await.unwrap();
    assert!(timeout(BRIEF, join_all((0..8).map(|_| fixture.read("0")))).await.is_err());
    assert_eq!(timeout(TIMEOUT, fixture.read("words")).await.unwrap().unwrap(), "words");
}

#[tokio::test(flavor = "multi_thread")]
async fn more_callers_than_may_run_at_once_all_get_their_own_text() {
    let fixture = Fixture::new(|_| {}).await;
    let documents: Vec<_> = (0..100).map(|n| format!("page {n}")).collect();
    let reads = documents.iter().map(|it| fixture.read_within(Clock::new(TIMEOUT), it, 3));
    let texts = timeout(TIMEOUT, join_all(reads)).await.unwrap();
    assert_eq!(texts.into_iter().collect::<Result<Vec<_>, _>>().unwrap(), documents);
}
