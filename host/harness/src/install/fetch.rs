//! Getting a plugin's bytes from wherever the operator points.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::StreamExt;
use oci_client::Reference;
use paddock_sandbox::runtime::Source;
use reqwest::redirect::{Attempt, Policy};
use url::Url;

use super::transfer::{TIMEOUT, gather};
use super::{cosign, oci};
use crate::disk;
use crate::error::usage;
use crate::http::{self, is_loopback};
use crate::lock::Signer;
use crate::reporter::Reporter;

/// How long a whole download may take.
const DEADLINE: Duration = Duration::from_secs(15 * 60);
const MAX_REDIRECTS: usize = 10;

/// Where a plugin comes from.
#[derive(Debug)]
pub enum Location {
    /// A file on this machine.
    Path(PathBuf),
    /// A download.
    Url(Url),
    /// An artifact in a registry.
    Oci(Reference),
}

impl Location {
    /// Reads what the operator typed. A mistyped path is never taken for a registry's name.
    pub fn parse(text: &str) -> Result<Self> {
        let reference = |text: &str| {
            let reference = text.parse().map(Self::Oci);
            reference.map_err(|error| usage(format!("`{text}` is no OCI reference: {error}")))
        };
        match text.split_once("://") {
            Some(("oci", rest)) => reference(rest),
            Some(_) => {
                let url = Url::parse(text).map_err(|error| usage(format!("bad URL: {error}")))?;
                if !is_secure(&url) {
                    let scheme = url.scheme();
                    return Err(usage(format!(
                        "cannot trust a download over {scheme}; use https://"
                    )));
                }
                Ok(Self::Url(url))
            }
            None if !Path::new(text).exists() && looks_like_reference(text) => reference(text),
            None => Ok(Self::Path(text.into())),
        }
    }

    /// The name that the plugin gets unless the operator picks one.
    pub fn name(&self) -> String {
        let file = match self {
            Self::Path(path) => path.file_name().unwrap_or_default().to_string_lossy(),
            Self::Url(url) => url.path().rsplit('/').next().unwrap_or_default().into(),
            Self::Oci(image) => image.repository().rsplit('/').next().unwrap_or_default().into(),
        };
        file.strip_suffix(".wasm").unwrap_or(&file).to_owned()
    }

    /// What the lock may say of it: no local path, and no part of a URL that may hold a token.
    pub fn public_form(&self) -> Option<String> {
        match self {
            Self::Path(_) => None,
            Self::Url(url) => Some(format!("{}{}", url.origin().ascii_serialization(), url.path())),
            Self::Oci(image) => Some(format!("oci://{}", image.whole())),
        }
    }

    /// The bytes, in memory alone.
    pub async fn fetch(&self, reporter: &dyn Reporter) -> Result<Source> {
        self.fetch_from(reporter, None).await
    }

    /// The same, if `signer` has signed them. A file's `signature` lies beside it unless it is named.
    pub async fn fetch_signed(
        &self,
        reporter: &dyn Reporter,
        signer: &Signer,
        signature: Option<&Self>,
    ) -> Result<Source> {
        if let Self::Oci(_) = self {
            return match signature {
                Some(_) => Err(usage(
                    "an OCI artifact's signature is in its registry; leave out --signature",
                )),
                None => self.fetch_from(reporter, Some(signer)).await,
            };
        }
        let source = self.fetch(reporter).await?;
        let beside: Vec<_> = cosign::ENDINGS.iter().filter_map(|it| self.with_ending(it)).collect();
        let mut stored = Vec::new();
        match signature {
            Some(named) => {
                stored.push(named.signature().await.context("cannot read the signature")?)
            }
            None => {
                for place in &beside {
                    stored.extend(place.signature().await.ok());
                }
            }
        }
        ensure!(
            !stored.is_empty(),
            "it must be signed by {signer}, and no file beside it adds {} to its name; name its signature with --signature",
            cosign::ENDINGS.join(" or ")
        );
        let is_signed = stored.iter().any(|it| cosign::signs_file(signer, it, source.bytes()));
        ensure!(
            is_signed,
            "its signature is not by {signer}, or is for another file; nothing was added"
        );
        Ok(source)
    }

    async fn fetch_from(&self, reporter: &dyn Reporter, signer: Option<&Signer>) -> Result<Source> {
        let transfer = match self {
            Self::Path(path) => {
                return Source::read(path)
                    .with_context(|| format!("cannot add {}", path.display()));
            }
            Self::Url(url) => futures::future::Either::Left(download(url, Source::MAX_BYTES)),
            Self::Oci(image) => futures::future::Either::Right(oci::pull(image, signer)),
        };
        let shown = self.public_form().unwrap_or_default();
        let _progress = reporter.begin(&format!("downloading {shown}"), None);
        let source = within_deadline(transfer).await.and_then(|bytes| Ok(Source::new(bytes)?));
        source.with_context(|| format!("cannot add {shown}"))
    }

    fn with_ending(&self, ending: &str) -> Option<Self> {
        match self {
            Self::Path(path) => Some(Self::Path(path.with_added_extension(&ending[1..]))),
            Self::Url(url) => {
                let mut beside = url.clone();
                beside.set_path(&format!("{}{ending}", url.path()));
                Some(Self::Url(beside))
            }
            Self::Oci(_) => None,
        }
    }

    async fn signature(&self) -> Result<Vec<u8>> {
        match self {
            Self::Path(path) => Ok(disk::read_text(path, cosign::MAX_BYTES as u64)?.into()),
            Self::Url(url) => within_deadline(download(url, cosign::MAX_BYTES)).await,
            Self::Oci(_) => Err(usage("--signature takes a path or a URL")),
        }
    }
}

async fn within_deadline(transfer: impl Future<Output = Result<Vec<u8>>>) -> Result<Vec<u8>> {
    tokio::time::timeout(DEADLINE, transfer).await.context("it took too long")?
}

/// As in `ghcr.io/owner/name:1.0`: a host, then a tag or digest.
fn looks_like_reference(text: &str) -> bool {
    text.split_once('/').is_some_and(|(host, rest)| {
        let is_host = host == "localhost" || host.contains(['.', ':']) && !host.starts_with('.');
        is_host && rest.contains(':')
    })
}

/// Whether nobody on the network can change what `url` gives.
fn is_secure(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && is_loopback(url)
}

/// Whether a download may go on from `from` to `to`. Plain HTTP follows only plain HTTP.
fn may_redirect(from: &Url, to: &Url) -> bool {
    is_secure(to) && (to.scheme() == "https" || from.scheme() == "http")
}

fn follow(attempt: Attempt<'_>) -> reqwest::redirect::Action {
    match attempt.previous() {
        hops if hops.len() > MAX_REDIRECTS => attempt.error("there are too many redirects"),
        [.., from] if may_redirect(from, attempt.url()) => attempt.follow(),
        _ => attempt.error("the server redirects away from HTTPS"),
    }
}

async fn download(url: &Url, limit: usize) -> Result<Vec<u8>> {
    let client = http::client(url).redirect(Policy::custom(follow));
    let client = client.connect_timeout(TIMEOUT).read_timeout(TIMEOUT);
    let reply =
        client.build()?.get(url.clone()).send().await.map_err(reqwest::Error::without_url)?;
    if !reply.status().is_success() {
        bail!("the server answered {}", reply.status());
    }
    let announced = reply.content_length();
    gather(
        announced,
        reply.bytes_stream().map(|chunk| chunk.map_err(reqwest::Error::without_url)),
        limit,
    )
    .await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_alone() {
        for url in [
            "https://a.example/p.wasm",
            "http://127.0.0.1:9/p",
            "http://[::1]/p",
            "http://localhost/p",
        ] {
            assert!(matches!(Location::parse(url), Ok(Location::Url(_))), "{url}");
        }
        for url in [
            "http://a.example/p",
            "http://localhost.a.example/p",
            "http://10.0.0.1/p",
            "ftp://localhost/p",
        ] {
            assert!(Location::parse(url).is_err(), "{url}");
        }
    }

    #[test]
    fn a_redirect_never_leaves_https() {
        let may = |from: &str, to: &str| may_redirect(&from.parse().unwrap(), &to.parse().unwrap());
        assert!(may("https://a.example/", "https://b.example/"));
        assert!(may("http://127.0.0.1:1/", "http://127.0.0.1:2/"));
        assert!(may("http://127.0.0.1/", "https://a.example/"));
        assert!(!may("https://a.example/", "http://a.example/"));
        assert!(!may("https://a.example/", "http://127.0.0.1/"));
        assert!(!may("http://127.0.0.1/", "http://a.example/"));
    }

    #[test]
    fn a_mistyped_path_is_not_sent_to_a_registry() {
        for path in ["weather.wasm", "build/weather", "./a.b/c:d", "v1.2/weather.wasm"] {
            assert!(matches!(Location::parse(path), Ok(Location::Path(_))), "{path}");
        }
        for image in ["registry.example/me/weather:1", "oci://localhost:5000/weather"] {
            let location = Location::parse(image).unwrap();
            assert!(matches!(location, Location::Oci(_)), "{image}");
            assert_eq!(location.name(), "weather");
        }
    }

    #[test]
    fn tokens_in_a_url_stay_out_of_the_lock() {
        let location = Location::parse("https://me:pw@a.example/p.wasm?token=t#f").unwrap();
        assert_eq!(location.public_form().unwrap(), "https://a.example/p.wasm");
    }

    #[tokio::test]
    async fn an_endless_body_is_cut_off_at_the_limit() {
        let chunk = vec![0; 1 << 20];
        let endless = futures::stream::repeat_with(|| Ok::<_, std::io::Error>(&chunk));
        assert!(
            gather(None, endless, Source::MAX_BYTES)
                .await
                .unwrap_err()
                .to_string()
                .contains("larger than")
        );
    }
}
