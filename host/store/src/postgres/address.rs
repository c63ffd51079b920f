//! What the `store` URL says. It may hold a password, so no message quotes it.

use std::env;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslMode, SslNegotiation, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use super::session::POOLER;

const SHAPE: &str = "`store` must look like postgres://USER@HOST:5432/DATABASE; write special \
                     characters as %XX, or put the password in PGPASSWORD";
const SETTINGS: &str = "sslmode, sslrootcert, sslnegotiation, channel_binding, connect_timeout, \
                        application_name, options, target_session_attrs, lease_seconds and connections";
/// How long a connection may be silent before it counts as lost.
const SILENCE: Duration = Duration::from_secs(10);

pub(super) struct Address {
    pub config: Config,
    pub name: String,
    pub lease: Duration,
    pub connections: usize,
    authority: Option<PathBuf>,
}

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self, String> {
        let url = Url::parse(url).ok().filter(is_whole).ok_or(SHAPE)?;
        let decode = |part| percent_decode_str(part).decode_utf8().map_err(|_| SHAPE);
        let host = decode(url.host_str().unwrap_or_default().trim_matches(['[', ']']))?;
        let (port, database) = (url.port().unwrap_or(5432), decode(&url.path()[1..])?);
        let mut config = Config::new();
        config.host(&*host).port(port).user(&*decode(url.username())?).dbname(&*database);
        match (url.password(), env::var_os("PGPASSWORD")) {
            (Some(written), _) => config.password(Vec::from_iter(percent_decode_str(written))),
            (None, Some(set)) => config.password(set.as_encoded_bytes()),
            (None, None) => &mut config,
        };

        config.application_name("paddock").keepalives_idle(SILENCE).tcp_user_timeout(SILENCE * 2);
        config.connect_timeout(SILENCE);
        let (mut encrypts, mut authority, mut lease, mut connections) = (None, None, 15, 10);
        for (key, value) in url.query_pairs() {
            match &*key {
                "sslmode" => encrypts = Some(uses_tls(&value)?),
                "sslrootcert" => authority = Some(PathBuf::from(&*value)),
                "lease_seconds" => lease = number(&key, &value, 2..=3600)?,
                "connections" => connections = number(&key, &value, 2..=200)?,
                _ => set(&mut config, &key, &value)?,
            }
        }
        let needs_tls = [
            ("sslrootcert", authority.is_some()),
            ("channel_binding", config.get_channel_binding() == ChannelBinding::Require),
            ("sslnegotiation", config.get_ssl_negotiation() == SslNegotiation::Direct),
        ];
        let needs_tls = needs_tls.into_iter().find_map(|(key, is_set)| is_set.then_some(key));
        if let (Some(false), Some(key)) = (encrypts, needs_tls) {
            return Err(format!("`{key}` does nothing with `sslmode=disable`; take one out"));
        }
        let encrypts = encrypts.unwrap_or(needs_tls.is_some() || !is_local(&host));
        config.ssl_mode(if encrypts { SslMode::Require } else { SslMode::Disable });

        let authority = authority.filter(|path| path.as_os_str() != "system");
        let lease = Duration::from_secs(lease.into());
        let name = format!("{host}:{port}/{database}");
        Ok(Self { config, name, lease, connections: connections.into(), authority })
    }

    /// What checks the server's certificate and name. There is no way to turn that off.
    #[allow(deprecated, reason = "it lacks post-quantum key exchange, but is the one that we link")]
    pub(super) fn tls(&self, root: &Path) -> Result<MakeRustlsConnect, String> {
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut trusted = RootCertStore::empty();
        if let Some(path) = &self.authority {
            trusted = read_roots(&root.join(path)).map_err(|cause| {
                format!(
                    "cannot read the certificates in {} (`sslrootcert`): {cause}",
                    path.display()
                )
            })?;
        } else if self.config.get_ssl_mode() != SslMode::Disable {
            trusted.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            if trusted.is_empty() {
                return Err(
                    "this system trusts no certificate; name the store's in `sslrootcert`".into()
                );
            }
        }
        let mut config =
            ClientConfig::builder().with_root_certificates(trusted).with_no_client_auth();
        // A server demands this where TLS comes first.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }
}

/// Applies one of libpq's parameters, as hosted services put them in their URLs.
fn set(config: &mut Config, key: &str, value: &str) -> Result<(), String> {
    match (key, value) {
        ("channel_binding", "require") => config.channel_binding(ChannelBinding::Require),
        ("channel_binding", "prefer") => config.channel_binding(ChannelBinding::Prefer),
        ("channel_binding", "disable") => config.channel_binding(ChannelBinding::Disable),
        ("channel_binding", _) => {
            return Err("`channel_binding` must be require, prefer or disable".into());
        }
        ("sslnegotiation", "direct") => config.ssl_negotiation(SslNegotiation::Direct),
        ("sslnegotiation", "postgres") => config.ssl_negotiation(SslNegotiation::Postgres),
        ("sslnegotiation", _) => return Err("`sslnegotiation` must be postgres or direct".into()),
        ("target_session_attrs", "any") => config.target_session_attrs(TargetSessionAttrs::Any),
        ("target_session_attrs", "read-write" | "primary") => {
            config.target_session_attrs(TargetSessionAttrs::ReadWrite)
        }
        ("target_session_attrs", _) => {
            return Err("`target_session_attrs` must be read-write or any".into());
        }
        ("connect_timeout", _) => {
            config.connect_timeout(Duration::from_secs(number(key, value, 1..=60)?.into()))
        }
        ("application_name", _) => config.application_name(value),
        ("options", _) => config.options(value),
        ("pgbouncer", "true") => {
            return Err(format!("`pgbouncer=true` says that this is {POOLER}"));
        }
        _ => return Err(format!("after its `?`, `store` takes only {SETTINGS}")),
    };
    Ok(())
}

/// An unescaped `/`, `?` or `#` in a password would make part of it pass for something else.
fn is_whole(url: &Url) -> bool {
    matches!(url.scheme(), "postgres" | "postgresql")
        && !url.username().is_empty()
        && url.has_host()
        && url.path().len() > 1
        && !url.path().contains('@')
        && url.fragment().is_none()
}

/// Whether `host` is on this machine: loopback, or the folder of a socket.
fn is_local(host: &str) -> bool {
    host == "localhost"
        || host.starts_with('/')
        || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}

fn uses_tls(sslmode: &str) -> Result<bool, &'static str> {
    match sslmode {
        "disable" => Ok(false),
        "require" | "verify-ca" | "verify-full" => Ok(true),
        _ => {
            Err("`sslmode` must be verify-full or disable; Paddock never falls back to plain text")
        }
    }
}

fn number(key: &str, value: &str, range: RangeInclusive<u16>) -> Result<u16, String> {
    value.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        format!("`{key}` must be a whole number from {} to {}", range.start(), range.end())
    })
}

fn read_roots(path: &Path) -> Result<RootCertStore, Box<dyn std::error::Error>> {
    // Opening a FIFO would wait for ever.
    if !path.metadata().map(|it| it.is_file() && it.len() <= 4 << 20)? {
        return Err("it is not a regular file of at most 4 MiB".into());
    }
    let text = std::fs::read_to_string(path)?;
    let mut roots = RootCertStore::empty();
    for certificate in
        CertificateDer::pem_slice_iter(text.trim_start_matches('\u{feff}').as_bytes())
    {
        roots.add(certificate?)?;
    }
    if roots.is_empty() { Err("it holds none in PEM form".into()) } else { Ok(roots) }
}
