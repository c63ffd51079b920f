//! The helper: a second copy of the host's program, which confines one job.
//!
//! It enters new namespaces and forks. The child is the first process of the new PID namespace: it
//! builds the filesystem, gives up its rights and starts the program, and all else dies with it.
//! The parent stays outside that namespace, where the program cannot name it, and keeps the limits.

mod kernel;
mod mounts;
mod restrict;
mod watch;

use std::io::{self, PipeWriter, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{self, Command, ExitCode};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rustix::process::{Signal, WaitOptions, getegid, geteuid, setsid, wait};

use self::kernel::Step;
use super::channel;
use super::job::{Ending, ID, JOB_VARIABLE, Job, PROXY_PORT};

/// How long the children of a program that has ended may take to follow it.
const GRACE: Duration = Duration::from_millis(200);

const NOT_ALLOWED: &str = "Paddock needs Linux 5.14 or later, with user namespaces. On Ubuntu, give \
    paddock an AppArmor profile with the `userns` rule, or set the sysctl \
    kernel.apparmor_restrict_unprivileged_userns=0. Elsewhere, check user.max_user_namespaces. \
    In Docker, add `--security-opt` for each of seccomp=unconfined, apparmor=unconfined and \
    systempaths=unconfined, and put XDG_CACHE_HOME on a volume";

pub(in crate::exec) fn is_helper() -> bool {
    env::var_os(JOB_VARIABLE).is_some()
}

pub(in crate::exec) fn helper_main() -> ExitCode {
    conclude(supervise())
}

/// Tells the host how the job ended, over the socket that is this process's stdin.
fn conclude(ending: io::Result<Option<Ending>>) -> ExitCode {
    let ending = ending.unwrap_or_else(|error| {
        let problem = format!("programs cannot be confined here, so none is started: {error}");
        Some(Ending::NotStarted(format!("{problem}. {NOT_ALLOWED}")))
    });
    let report = ending.and_then(|ending| serde_json::to_vec(&ending).ok()).unwrap_or_default();
    rustix::io::write(io::stdin(), &report).map_or(ExitCode::FAILURE, |_| ExitCode::SUCCESS)
}

fn supervise() -> io::Result<Option<Ending>> {
    kernel::close_others_on_exec().step("close descriptors")?;
    let job: Job =
        serde_json::from_slice(&fs::read(env::var_os(JOB_VARIABLE).unwrap_or_default())?)?;
    let [stdin, _lock] = <[OwnedFd; 2]>::try_from(channel::receive(io::stdin())?.1)
        .map_err(|_| io::Error::other("no sandbox has started this process"))?;
    // When memory runs out, the program is to go before anything else on the machine.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    enter_namespaces()?;
    if job.has_proxy {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, PROXY_PORT)).step("open the proxy")?;
        channel::send(io::stdin(), &[listener.as_fd()])?;
    }
    let disk = fs::File::open(&job.root)?;
    let (mut is_ready, ready) = io::pipe()?;
    let Some(init) = kernel::fork().step("start a process")? else {
        drop((is_ready, disk));
        let ending = run(&job, stdin, ready).map(Some);
        process::exit(i32::from(conclude(ending) != ExitCode::SUCCESS));
    };
    drop((ready, stdin));
    // From here on `/proc` is the new one, and lists just the program's processes.
    let is_ready = is_ready.read(&mut [0])? == 1;
    watch::until_gone(init, is_ready.then_some((&job, &disk)))
        .map(|limit| limit.map(Ending::Killed))
}

fn enter_namespaces() -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    kernel::unshare().step("create namespaces")?;
    let maps = [
        ("setgroups", "deny".to_owned()),
        ("uid_map", format!("{ID} {user} 1")),
        ("gid_map", format!("{ID} {group} 1")),
    ];
    for (file, text) in maps {
        fs::write(format!("/proc/self/{file}"), text).step("set up a user namespace")?;
    }
    rustix::system::sethostname(b"paddock").step("set up a user namespace")?;
    kernel::raise_loopback().step("set up a network namespace")
}

/// The life of the first process.
fn run(job: &Job, stdin: OwnedFd, mut ready: PipeWriter) -> io::Result<Ending> {
    // A signal to the program's whole group must not reach the parent.
    setsid()?;
    mounts::build(job)?;
    restrict::apply(job)?;
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    // This fails if the parent died before that.
    ready.write_all(b"1")?;
    drop(ready);

    let Some(program) = &job.program else {
        return Ok(Ending::Exited { status: 0, left_children: false });
    };
    if let Err(error) = env::set_current_dir(&job.folder) {
        return Ok(Ending::NotStarted(format!(
            "cannot start in {}: {error}",
            job.folder.display()
        )));
    }
    let mut command = Command::new(program);
    command.args(&job.arguments).env_clear().envs(job.env.iter().cloned()).stdin(stdin);
    let id = match command.spawn() {
        Ok(child) => child.id(),
        Err(error) => {
            return Ok(Ending::NotStarted(format!(
                "cannot start {}: {error}; it and its interpreter must lie in the system's folders \
                 or the plugin's `exec_paths`",
                program.display()
            )));
        }
    };
    drop(command);
    let status = loop {
        match wait(WaitOptions::empty())? {
            Some((pid, status)) if pid.as_raw_pid().cast_unsigned() == id => break status,
            _ => {}
        }
    };
    let status = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
    Ok(Ending::Exited { status: status.unwrap_or(1) as u8, left_children: has_children() })
}

/// Orphans become the first process's children, so waiting fails once nothing else is left.
fn has_children() -> bool {
    let since = Instant::now();
    while let Ok(reaped) = wait(WaitOptions::NOHANG) {
        if since.elapsed() > GRACE {
            return true;
        } else if reaped.is_none() {
            thread::sleep(Duration::from_millis(2));
        }
    }
    false
}
