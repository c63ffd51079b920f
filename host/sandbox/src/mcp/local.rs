//! A server that runs here, as a confined program.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::lines::{Lines, Meter};
use super::listener::Listener;
use super::session::{Broken, START_TIMEOUT, Session};
use crate::exec::{Command, Programs, Server, Stop};
use crate::files::{Files, Tree};
use crate::net::{Egress, HttpSender, RequestQueue, Requests};
use crate::runtime::{Call, Failure, Manifest, Success, freeze, limit_output, shorten};
use crate::{Guard, Limits, Ruling};

/// How long a process that was started ahead waits for a call.
const IDLE: Duration = Duration::from_secs(600);

/// A command and its surroundings. It holds at most one process, which has served no call.
pub struct Local {
    launch: Launch,
    egress: Egress,
    /// Takes the way by which that process is to be handed over.
    ahead: Mutex<Option<oneshot::Sender<oneshot::Sender<Process>>>>,
}

#[derive(Clone)]
struct Launch {
    argv: Vec<String>,
    env: Vec<(String, String)>,
    programs: Programs,
    limits: Limits,
}

/// A server that is running. Dropping it kills it.
pub struct Process {
    server: Server,
    meter: Arc<Mutex<Meter>>,
    /// The one until the handshake is made, and the other from then on.
    lines: Option<Lines>,
    session: Option<Session>,
    calls: usize,
}

impl Local {
    /// The server that `argv` starts, with the variables `env` and no others of the host's.
    pub fn new(
        argv: Vec<String>,
        env: Vec<(String, String)>,
        programs: Programs,
        limits: Limits,
    ) -> Self {
        Self {
            launch: Launch { argv, env, programs, limits },
            egress: Egress::new(),
            ahead: Mutex::default(),
        }
    }

    /// Starts it with no network and asks for its tools. What it writes is thrown away.
    pub async fn tools(&self, tree: Tree, guard: Arc<dyn Guard>) -> Result<Manifest, String> {
        let mut process = self.launch.start_idle(tree, guard).await.map_err(|it| it.to_string())?;
        let listed = timeout(START_TIMEOUT, async { process.session().await?.tools().await }).await;
        match listed.unwrap_or(Err(Broken::Stopped)) {
            Ok(manifest) => Ok(manifest),
            Err(broken) => Err(process.explain(&broken, &self.launch.limits).await),
        }
    }

    /// Starts a process for the next call. That call takes it only if its own guard would have shown
    /// it the very same files, so `guard` is no more than a guess.
    pub fn start_ahead(&self, tree: Tree, guard: Arc<dyn Guard>) {
        let (launch, (wanted, asked)) = (self.launch.clone(), oneshot::channel());
        *self.ahead.lock() = Some(wanted);
        tokio::spawn(async move {
            let ready = timeout(START_TIMEOUT, async {
                let mut process = launch.start_idle(tree, guard).await.ok()?;
                process.session().await.ok()?;
                Some(process)
            });
            let process = ready.await.ok()??;
            timeout(IDLE, asked).await.ok()?.ok()?.send(process).ok()
        });
    }

    /// Makes `call`, by the process in `kept` if that can still serve it, and leaves there the one
    /// that did unless it failed. The call's own limits, variables and programs are not used.
    pub async fn call(
        &self,
        call: Call,
        listener: &dyn Listener,
        kept: &mut Option<Process>,
    ) -> Result<Success, Failure> {
        let Call { tool, arguments, guard, clock, tree, secrets, .. } = call;
        let Launch { limits, programs, .. } = &self.launch;
        let mut files = Files::new(tree, Arc::clone(&guard), limits, false, None);
        let (halt, mut halts) = mpsc::unbounded_channel();
        let sender =
            HttpSender { egress: self.egress.clone(), guard, secrets, limits: *limits, halt };
        let requests = Requests::new(Arc::new(sender), limits);
        clock.start();
        let mut process = tokio::select! {
            process = self.process_for(&mut files, kept.take()) => process?,
            limit = clock.out() => return Err(Failure::Timeout(limit)),
        };

        process.attach(programs.has_network.then(|| requests.queue()));
        let talk = async {
            let session = process.session().await?;
            match listener.check_tools(&session.tools().await?) {
                Ok(()) => session.call(&tool, arguments, listener, std::future::pending()).await,
                Err(refusal) => Ok(Err(refusal)),
            }
        };
        let answer = tokio::select! {
            biased;
            Some(()) = halts.recv() => return Err(Failure::Halted),
            answer = talk => answer,
            limit = clock.out() => Err(Broken::Other(Failure::Timeout(limit).to_string())),
        };
        let answer = match answer {
            Ok(answer) => Ok(answer),
            Err(broken) => Err(process.explain(&broken, limits).await),
        };
        let mut notes = process.attach(None);
        // Requests that the server walked away from are still judged and recorded.
        if requests.settle().await == Ruling::Halt {
            return Err(Failure::Halted);
        }
        let answer = answer.map_err(Failure::Trap)?;
        // The writes of a call that failed never land, so their process can serve no other.
        let collected = process.server.collect(&mut files, *limits).await;
        process.calls += 1;
        *kept = collected.is_ok().then_some(process);
        if answer.is_ok() {
            notes.extend(collected.map_err(failure)?);
        }
        let told = |text| with_notes(limit_output(text, limits), &notes);
        let output = answer.map(told).map_err(|message| Failure::Tool(told(message)))?;
        Ok(Success { output, changes: freeze(files).await? })
    }

    async fn process_for(
        &self,
        files: &mut Files,
        kept: Option<Process>,
    ) -> Result<Process, Failure> {
        let running = match kept {
            Some(process) => Some(process),
            None => self.take_ahead().await,
        };
        if let Some(mut process) = running
            && process.meter.lock().fault.is_none()
            && process.server.can_serve(files).await
        {
            return Ok(process);
        }
        self.launch.start(files).await
    }

    async fn take_ahead(&self) -> Option<Process> {
        let (hand, handed) = oneshot::channel();
        self.ahead.lock().take()?.send(hand).ok()?;
        handed.await.ok()
    }
}

impl Launch {
    async fn start(&self, files: &mut Files) -> Result<Process, Failure> {
        let (argv, plugin_env) = (self.argv.clone(), self.env.clone());
        let command = Command { argv, plugin_env, limits: self.limits, ..Command::default() };
        let (server, pipes) =
            Server::start(&self.programs, command, files).await.map_err(failure)?;
        let meter = Arc::default();
        let lines = Some(Lines::new(pipes, self.limits.body_mb, Arc::clone(&meter)));
        Ok(Process { server, meter, lines, session: None, calls: 0 })
    }

    async fn start_idle(&self, tree: Tree, guard: Arc<dyn Guard>) -> Result<Process, Failure> {
        self.start(&mut Files::new(Some(tree), guard, &self.limits, true, None)).await
    }
}

impl Process {
    /// How many calls it has answered.
    pub fn calls(&self) -> usize {
        self.calls
    }

    async fn session(&mut self) -> Result<&mut Session, Broken> {
        if let Some(lines) = self.lines.take() {
            self.session = Some(Session::open(lines, Arc::default()).await?);
        }
        self.session.as_mut().ok_or(Broken::Stopped)
    }

    fn attach(&self, requests: Option<RequestQueue>) -> Vec<String> {
        self.meter.lock().read = 0;
        self.server.attach(requests)
    }

    /// Why it has failed, as well as that can be told.
    async fn explain(&mut self, broken: &Broken, limits: &Limits) -> String {
        let (ending, stderr) = self.server.last_words(limits).await;
        let fault = self.meter.lock().fault.take();
        let cause = fault.or(ending).unwrap_or_else(|| shorten(&broken.explain(), 1000));
        let stderr =
            if stderr.is_empty() { stderr } else { format!(". Its stderr ends:\n{stderr}") };
        with_notes(format!("the server failed: {cause}{stderr}"), &self.attach(None))
    }
}

fn with_notes(text: String, notes: &[String]) -> String {
    notes.iter().fold(text, |text, note| format!("{text}\n[paddock: {note}]"))
}

fn failure(stop: Stop) -> Failure {
    match stop {
        Stop::Refused(problem) | Stop::Failed(problem) => Failure::Host(problem),
        Stop::Halted => Failure::Halted,
        Stop::Conflict(path) => Failure::Conflict(path),
    }
}
