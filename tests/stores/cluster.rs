//! A PostgreSQL server of a test's own. `initdb`, `postgres` and `psql` must be on the `PATH`.

use std::fs::{self, Permissions};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use rustix::process::{Pid, Signal, getuid, kill_process};
use tempfile::TempDir;

use crate::service::eventually;
use crate::support::Outcome;

pub(super) const PASSWORD: &str = "correct-horse";

pub(super) struct Cluster {
    folder: TempDir,
    port: u16,
    server: Mutex<Option<Child>>,
    /// The server's own, for `127.0.0.1`.
    pub certificate: String,
}

/// PostgreSQL refuses to run as root.
fn account() -> Option<u32> {
    getuid().is_root().then_some(65534)
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// PgBouncer in front of a [`Cluster`], stopped when this is dropped.
pub(super) struct Pooler {
    process: Child,
    pub url: String,
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Cluster {
    pub(super) fn start() -> Self {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let port = free_port();
        let (folder, certificate) = (TempDir::new().unwrap(), identity.cert.pem());
        chown(&folder, account(), account()).unwrap();
        let key = identity.signing_key.serialize_pem();
        for (name, text) in [("cert", &*certificate), ("key", &key), ("password", PASSWORD)] {
            let path = folder.path().join(name);
            fs::write(&path, text).unwrap();
            fs::set_permissions(&path, Permissions::from_mode(0o600)).unwrap();
            chown(&path, account(), account()).unwrap();
        }
        let cluster = Self { folder, port, server: Mutex::default(), certificate };
        let flags =
            "-D data -U paddock -E UTF8 --no-locale --no-sync -A scram-sha-256 --pwfile password";
        Outcome::from(cluster.command("initdb").args(flags.split(' ')).output().unwrap())
            .succeeds();
        cluster.boot();
        cluster
    }

    pub(super) fn url(&self) -> String {
        format!("postgres://paddock:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }

    pub(super) fn boot(&self) {
        let mut command = self.command("postgres");
        command.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &self.port.to_string()]);
        command.args(["-F", "--ssl=on", "--ssl_cert_file=../cert", "--ssl_key_file=../key"]);
        *self.server.lock().unwrap() = Some(command.stderr(Stdio::null()).spawn().unwrap());
        eventually("PostgreSQL", || (self.sql("SELECT 1").code == Some(0)).then_some(()));
    }

    pub(super) fn pooler(&self, settings: &str) -> Pooler {
        let (port, server) = (free_port(), self.port);
        let config = format!(
            "[databases]\n* = host=127.0.0.1 port={server} user=paddock password={PASSWORD}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = any\n{settings}\n"
        );
        fs::write(self.folder.path().join("pooler.ini"), config).unwrap();
        let process = self.command("pgbouncer").arg("pooler.ini").stderr(Stdio::null()).spawn();
        let url = self.url().replace(&format!(":{server}"), &format!(":{port}"));
        let pooler = Pooler { process: process.unwrap(), url };
        eventually("PgBouncer", || TcpStream::connect(("127.0.0.1", port)).ok());
        pooler
    }

    /// Makes it ask for no password.
    pub(super) fn trust_everyone(&self) {
        self.crash();
        fs::write(self.folder.path().join("data/pg_hba.conf"), "host all all 127.0.0.1/32 trust")
            .unwrap();
        self.boot();
    }

    /// Stops it as a crash would.
    pub(super) fn crash(&self) {
        if let Some(mut server) = self.server.lock().unwrap().take() {
            kill_process(Pid::from_child(&server), Signal::QUIT).unwrap();
            server.wait().unwrap();
        }
    }

    pub(super) fn sql(&self, sql: &str) -> Outcome {
        self.command("psql").args([&self.url(), "-XAtc", sql]).output().unwrap().into()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env("HOME", self.folder.path());
        if let Some(id) = account() {
            command.uid(id).gid(id);
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.crash();
    }
}
