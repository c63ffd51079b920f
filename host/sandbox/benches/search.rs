//! What our filesystem costs: `search_files` over 10,000 files, on it and on stock preopens. Then
//! the time to stage and commit diffs of two sizes, which should grow in step with them.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use paddock_policy::{
    Action, Caller, Grants, GuestPath, Marks, Policy, Request, Situation, Verdict, Visibility,
};
use paddock_sandbox::files::{Journal, Layout, Tree};
use paddock_sandbox::net::{Response, SendError};
use paddock_sandbox::runtime::{Call, Clock, Compiler, Options, Plugin, Sandbox, Source, Success};
use paddock_sandbox::{Access, Entry, Guard, Refusal, RequestRuling, Ruling};
use serde_json::{Value, json};
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::error::Context;
use wasmtime::{Engine, Error, Result, Store};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView};

const ROUNDS: usize = 11;
const PLUGIN: &str = "files";

#[tokio::main]
async fn main() -> Result<()> {
    let home = tempfile::tempdir()?;
    let root = home.path().join("workspace");
    fill(&root)?;
    let mut layout = Layout::default();
    layout.root.clone_from(&root);
    layout.sealed = [".paddock", "paddock.yaml", "paddock.lock", "../cache"].map(Into::into).into();
    layout.frozen = vec!["plugins".into()];
    let (tree, guard) = (Tree::open(layout)?, Arc::new(Judge::new()?));
    let run = async |plugin: &Plugin, tool: &str, arguments: Value| -> Result<Success> {
        let mut call =
            Call::new(tool, arguments, guard.clone(), Clock::new(Duration::from_secs(60)));
        (call.tree, call.limits.files) = (Some(tree.clone()), 20_000);
        Ok(plugin.call(call).await.result?)
    };

    let built = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../plugins/built/files.wasm");
    let source = Source::read(&built)?;
    let sandbox = Sandbox::new(Options::new(home.path().join("cache"), Compiler::InProcess))?;
    let (plugin, stock) = (sandbox.load(&source).await?, Stock::new(source.bytes())?);

    // In turns, so that a busy spell on the machine hits all alike.
    let query = json!({ "query": "needle" });
    let mut times = [const { Vec::new() }; 3];
    for _ in 0..ROUNDS {
        let ours = async { Ok(run(&plugin, "search_files", query.clone()).await?.output) };
        times[0].push(timed(ours).await?);
        times[1].push(timed(stock.search(&root, &query, false)).await?);
        times[2].push(timed(stock.search(&root, &query, true)).await?);
    }
    let [ours, default, inline] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    println!("search_files over 10,000 files, median of {ROUNDS}");
    println!("  paddock-sandbox                 {ours:6.0} ms");
    println!("  stock preopens                  {default:6.0} ms  (ours: {:.2}×)", ours / default);
    println!("  the same, without thread hops   {inline:6.0} ms  (ours: {:.2}×)", ours / inline);

    let journal = Journal::open(root.join(".paddock/journal"))?;
    for (from, to) in [("notes/0", "notes/10"), ("notes", "moved")] {
        let start = Instant::now();
        let changes = run(&plugin, "move_file", json!({ "from": from, "to": to })).await?.changes;
        let staged = start.elapsed();
        journal.commit(to, &[(&tree, &changes)])?;
        let (count, committed) = (changes.changes().len(), start.elapsed() - staged);
        println!(
            "a move of {count:5} entries: staged in {staged:.0?}, committed in {committed:.0?}"
        );
    }
    Ok(())
}

/// Writes 100 folders of 100 notes of about 1 KB. The last one holds the needle.
fn fill(root: &Path) -> Result<()> {
    let text = "A line of an ordinary note, with nothing in it to find.\n".repeat(18);
    for number in 0..10_000 {
        let folder = root.join(format!("notes/{}/{}", number / 1000, number / 100 % 10));
        fs::create_dir_all(&folder)?;
        let end = if number == 9999 { "needle\n" } else { "" };
        fs::write(folder.join(format!("{number}.md")), format!("{text}{end}"))?;
    }
    Ok(())
}

/// The milliseconds that a search takes.
async fn timed(search: impl Future<Output = Result<String>>) -> Result<f64> {
    let start = Instant::now();
    assert_eq!(search.await?, "notes/9/9/9999.md:19: needle");
    Ok(start.elapsed().as_secs_f64() * 1000.0)
}

/// Puts every question to the real policy.
struct Judge(Policy);

impl Judge {
    fn new() -> Result<Self> {
        let (mut policy, mut grants) = (Policy::default(), Grants::default());
        policy.hide = vec!["notes/private/**".parse()?, "**/*.secret".parse()?];
        grants.write = vec!["notes/**".parse()?, "moved/**".parse()?];
        policy.plugins.insert(PLUGIN.to_owned(), grants);
        Ok(Self(policy))
    }

    fn may_read(&self, path: &GuestPath) -> bool {
        let (args, schema) = (&Value::Null, &Value::Null);
        let (plugin, tool) = (PLUGIN, "search_files");
        let situation = Situation {
            caller: Caller {
                plugin,
                digest: "",
                tool,
                args,
                schema,
                read_only: true,
                approved: false,
            },
            marks: &Marks::default(),
            vars: &Default::default(),
            calls: &[],
            user_words: &[],
            remembered: &[],
        };
        self.0.decide(&situation, &Action::Read { path: path.clone() }).verdict == Verdict::Allow
    }
}

#[async_trait]
impl Guard for Judge {
    fn visibility(&self, path: &GuestPath) -> Visibility {
        self.0.visibility(PLUGIN, path)
    }

    fn may_write(&self, path: &GuestPath) -> bool {
        self.0.may_write(PLUGIN, path)
    }

    async fn read(&self, path: &GuestPath) -> Ruling {
        if self.may_read(path) { Ruling::Allow } else { Ruling::Refuse }
    }

    fn list(&self, _: &GuestPath, mut entries: Vec<Entry>) -> Vec<Entry> {
        entries.retain(|entry| entry.folder || self.may_read(&entry.path));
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

/// The same component on plain wasmtime-wasi.
struct Stock {
    linker: Linker<Host>,
    component: Component,
}

struct Host(WasiCtx, ResourceTable);

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

impl Stock {
    fn new(bytes: &[u8]) -> Result<Self> {
        let engine = Engine::default();
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        linker
            .instance("paddock:documents/extract@0.1.0")?
            .func_new("text", |_, _, _, _| Err(Error::msg("the notes hold no documents")))?;
        Ok(Self { linker, component: Component::new(&engine, bytes)? })
    }

    async fn search(&self, root: &Path, query: &Value, inline: bool) -> Result<String> {
        let mut wasi = WasiCtx::builder();
        wasi.allow_blocking_current_thread(inline).preopened_dir(root, "/", FsPerms::ReadOnly)?;
        let mut store = Store::new(self.linker.engine(), Host(wasi.build(), ResourceTable::new()));
        let instance = self.linker.instantiate_async(&mut store, &self.component).await?;
        let tools = self.component.get_export_index(None, "paddock:plugin/tools@0.1.0");
        let call = self.component.get_export_index(tools.as_ref(), "call").context("no `call`")?;
        let call = instance.get_typed_func::<_, (Result<String, String>,)>(&mut store, call)?;
        call.call_async(&mut store, ("search_files", query.to_string()))
            .await?
            .0
            .map_err(Error::msg)
    }
}
