//! All that a program finds besides the workspace: the system's folders and its variables.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use paddock_policy::{GuestPath, Policy};

use super::job::{ID, Job, Mount, PROXY_PORT};
use crate::exec::programs::{Command, Programs};
use crate::files::Files;
use crate::files::export::whiteout;

const SYSTEM: [&str; 8] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];
/// Where services keep their data and sockets within those.
const SERVICES: [&str; 3] = ["/usr/local/run", "/usr/local/var", "/usr/var"];
/// What programs need of `/etc`, which as a whole holds passwords and keys.
const ETC: [&str; 15] = [
    "alternatives",
    "ca-certificates/extracted",
    "fonts",
    "ld.so.cache",
    "localtime",
    "mime.types",
    "os-release",
    "perl",
    "php",
    "pki/ca-trust/extracted",
    "pki/tls/certs",
    "protocols",
    "services",
    "ssl/certs",
    "ssl/openssl.cnf",
];
/// How the names begin of the folders in `/etc` that are named after a version.
const ETC_VERSIONED: [&str; 2] = ["java", "python3"];
const DEVICES: [&str; 5] = ["full", "null", "random", "urandom", "zero"];
const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];
/// The size of the home folder and of `/dev/shm`.
const MEMORY_FOLDER_MB: u32 = 256;
const CERTIFICATE: &str = "/etc/paddock-proxy.pem";
const PROXY_VARIABLES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
const CERTIFICATE_VARIABLES: [&str; 7] = [
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_FILE",
];

/// The host folders that a program can read.
pub(super) struct Readable<'a> {
    programs: &'a Programs,
    root: PathBuf,
    /// Each of `exec_paths` as it is spelled, and as it really is.
    further: Vec<(&'a PathBuf, PathBuf)>,
}

impl<'a> Readable<'a> {
    pub(super) fn new(programs: &'a Programs, root: &Path) -> Result<Self, String> {
        let resolve = |path: &'a PathBuf| {
            let real = path.canonicalize().and_then(|real| real.read_dir().map(|_| real));
            real.map(|real| (path, real)).map_err(|error| {
                format!("cannot open the folder {} of `exec_paths`: {error}", path.display())
            })
        };
        let mut further = programs.paths.iter().map(resolve).collect::<Result<Vec<_>, _>>()?;
        let is_inside = |(spelled, real): &&(&PathBuf, PathBuf)| {
            spelled.starts_with(root) || real.starts_with(root)
        };
        if let Some((path, _)) = further.iter().find(is_inside) {
            let path = path.display();
            return Err(format!(
                "{path} is in the workspace; grant it under `read`, not `exec_paths`"
            ));
        }
        further.sort();
        Ok(Self { programs, root: root.to_owned(), further })
    }

    pub(super) fn further_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.further.iter().map(|(_, real)| real)
    }

    fn holds(&self, path: &Path) -> bool {
        let further = self.further.iter().flat_map(|(spelled, real)| [spelled.as_path(), real]);
        let mut folders = SYSTEM.iter().map(Path::new).chain(further).chain([&*self.root]);
        folders.any(|folder| path.starts_with(folder))
    }

    /// Every folder of the host's `PATH`, and then the usual ones.
    fn searched(&self) -> impl Iterator<Item = &Path> {
        let own = self.programs.search_path.iter().map(PathBuf::as_path);
        let usual = SYSTEM_PATH.iter().map(Path::new);
        let missing = usual.filter(|usual| !self.programs.search_path.iter().any(|it| it == usual));
        own.filter(|folder| folder.is_absolute()).chain(missing)
    }

    /// The first program called `name` that can be started inside.
    pub(super) fn find(&self, name: &str) -> Result<PathBuf, String> {
        let mut outside = None;
        let named = if name.contains('/') { self.root.join(name) } else { name.into() };
        // Joining an absolute name gives that name.
        for path in self.searched().map(|folder| folder.join(&named)) {
            let is_program =
                |it: fs::Metadata| it.is_file() && it.permissions().mode() & 0o111 != 0;
            let Ok(real) = path.canonicalize() else { continue };
            if fs::metadata(&real).is_ok_and(is_program) {
                match [path.clone(), real].into_iter().find(|path| !self.holds(path)) {
                    None => return Ok(path),
                    Some(path) => drop(outside.get_or_insert(path)),
                }
            }
        }
        Err(match outside {
            Some(path) => format!(
                "{name} is at {}, which a program may not read; add the folder that it is installed \
                 in to the plugin's `exec_paths`",
                path.display()
            ),
            None => format!("{name} is not installed, or not on the PATH"),
        })
    }
}

/// Makes the job of one run.
pub(super) struct Plan<'a> {
    pub readable: &'a Readable<'a>,
    /// The folder for what serves this run only.
    pub run: &'a Path,
    /// The proxy's, if there is one.
    pub certificate: Option<&'a str>,
}

impl Plan<'_> {
    pub(super) fn job(
        &self,
        files: &Files,
        workspace: Vec<(PathBuf, Mount)>,
        command: &Command,
        program: Option<PathBuf>,
        disk: u64,
    ) -> io::Result<Job> {
        let root = self.run.join("root");
        fs::create_dir(&root)?;
        let mut mounts = self.system();
        mounts.push(("/tmp".into(), Mount::Writable(self.run.join("tmp"))));
        mounts.push((self.home().to_owned(), Mount::Memory(MEMORY_FOLDER_MB)));
        let guarded = files.guarded_host_paths();
        self.add_further(&guarded, &mut mounts)?;
        let in_system = |path: &&PathBuf| SYSTEM.iter().any(|folder| path.starts_with(folder));
        let outside = guarded.iter().filter(|path| !path.starts_with(&self.readable.root));
        mounts.extend(outside.filter(in_system).map(|path| (path.clone(), Mount::Cover)));
        mounts.extend(workspace);
        let folder = match files.in_scratch(&command.folder) {
            Some(rest) => Path::new("/tmp").join(rest),
            None => self.readable.root.join(command.folder.as_str()),
        };
        Ok(Job {
            root,
            mounts,
            program,
            arguments: command.argv.iter().skip(1).cloned().collect(),
            folder,
            env: self.env(command),
            has_proxy: self.certificate.is_some(),
            memory_mb: command.limits.exec_memory_mb,
            processes: command.limits.exec_processes,
            disk,
        })
    }

    /// The user's own, so that a toolchain is where it is expected, unless that would cover another.
    fn home(&self) -> &Path {
        let is_free = |home: &&Path| {
            let taken = SYSTEM.iter().chain(&["/dev", "/etc", "/proc"]);
            home.is_absolute()
                && !Path::new("/tmp").starts_with(home)
                && !taken.into_iter().any(|folder| home.starts_with(folder))
        };
        self.readable.programs.home.as_deref().filter(is_free).unwrap_or(Path::new("/home/paddock"))
    }

    fn system(&self) -> Vec<(PathBuf, Mount)> {
        let mut mounts = Vec::new();
        for folder in SYSTEM.map(PathBuf::from).into_iter().filter(|folder| folder.exists()) {
            let mount = fs::read_link(&folder).map_or(Mount::ReadOnly(folder.clone()), Mount::Link);
            mounts.push((folder, mount));
        }
        let is_plain = |it: &PathBuf| it.canonicalize().is_ok_and(|real| real == *it);
        mounts.extend(
            SERVICES.map(PathBuf::from).into_iter().filter(is_plain).map(|it| (it, Mount::Cover)),
        );
        let etc = Path::new("/etc");
        let versioned = fs::read_dir(etc).into_iter().flatten().flatten().filter(|entry| {
            let name = entry.file_name();
            ETC_VERSIONED.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
        });
        let shown = ETC.map(|name| etc.join(name)).into_iter().chain(versioned.map(|it| it.path()));
        mounts.extend(shown.filter(|it| it.exists()).map(|it| (it.clone(), Mount::ReadOnly(it))));

        let home = self.home().display();
        let texts = [
            ("/etc/passwd", format!("paddock:x:{ID}:{ID}::{home}:/bin/sh\n")),
            ("/etc/group", format!("paddock:x:{ID}:\n")),
            ("/etc/hosts", "127.0.0.1 localhost paddock\n::1 localhost\n".to_owned()),
        ];
        let certificate = self.certificate.map(|pem| (CERTIFICATE, pem.to_owned()));
        let texts = texts.into_iter().chain(certificate);
        mounts.extend(texts.map(|(path, text)| (path.into(), Mount::Text(text))));

        let dev = Path::new("/dev");
        mounts.extend(DEVICES.map(|name| (dev.join(name), Mount::Device(dev.join(name)))));
        for (name, rest) in [("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")] {
            mounts.push((dev.join(name), Mount::Link(format!("/proc/self/fd{rest}").into())));
        }
        mounts.push((dev.join("shm"), Mount::Memory(MEMORY_FOLDER_MB)));
        mounts
    }

    /// Adds `exec_paths`. Each is an overlay, which hides the credentials at its top and what is
    /// `guarded`, and through which no socket or FIFO of the host can be reached.
    fn add_further(
        &self,
        guarded: &[PathBuf],
        mounts: &mut Vec<(PathBuf, Mount)>,
    ) -> io::Result<()> {
        for (index, (spelled, real)) in self.readable.further.iter().enumerate() {
            if guarded.iter().any(|path| real.starts_with(path)) {
                let problem =
                    "is a mount or one of Paddock's own folders; take it out of `exec_paths`";
                return Err(io::Error::other(format!("{} {problem}", spelled.display())));
            }
            let layer = self.run.join(format!("further-{index}"));
            fs::create_dir(&layer)?;
            let names = fs::read_dir(real)?.flatten().map(|entry| PathBuf::from(entry.file_name()));
            // The workspace's own overlay goes on top.
            let outside = guarded.iter().filter(|path| !path.starts_with(&self.readable.root));
            let inside = outside.flat_map(|path| path.strip_prefix(real)).map(Path::to_owned);
            let mut hidden: Vec<_> =
                names.filter(|name| is_credential(name)).chain(inside).collect();
            hidden.sort();
            hidden.dedup_by(|inner, outer| inner.starts_with(outer));
            hidden.iter().try_for_each(|rest| whiteout(&layer.join(rest)))?;
            mounts
                .push((real.clone(), Mount::Overlay { lower: [layer, real.clone()], upper: None }));
            mounts.push(((*spelled).clone(), Mount::Link(real.clone())));
        }
        Ok(())
    }

    fn env(&self, command: &Command) -> Vec<(String, String)> {
        let path = env::join_paths(self.readable.searched().filter(|it| self.readable.holds(it)));
        let (path, home) = (path.unwrap_or_default(), self.home().to_string_lossy());
        let path = path.to_string_lossy();
        let mut env = BTreeMap::from([
            ("HOME", &*home),
            ("LANG", "C.UTF-8"),
            ("PATH", &*path),
            // Python takes an edit within the same second, and of the same size, for none.
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("TERM", "dumb"),
            ("USER", "paddock"),
        ]);
        let proxy = format!("http://127.0.0.1:{PROXY_PORT}");
        if self.certificate.is_some() {
            env.extend(PROXY_VARIABLES.map(|name| (name, &*proxy)));
            env.extend(CERTIFICATE_VARIABLES.map(|name| (name, CERTIFICATE)));
            env.insert("NODE_USE_ENV_PROXY", "1");
            if !self.readable.programs.proxies_loopback {
                env.extend(["NO_PROXY", "no_proxy"].map(|name| (name, "localhost,127.0.0.1,::1")));
            }
        }
        let given = command.plugin_env.iter().chain(&command.env);
        env.extend(given.map(|(name, value)| (name.as_str(), value.as_str())));
        env.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }
}

fn is_credential(name: &Path) -> bool {
    let name = name.to_string_lossy();
    name.starts_with("credentials")
        || [".npmrc", ".pypirc"].contains(&&*name)
        || GuestPath::parse(&name).is_ok_and(|name| Policy::default().is_hidden_from_any(&name))
}
