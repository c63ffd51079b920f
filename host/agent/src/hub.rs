//! Downloads from Hugging Face, or from the mirror that `HF_ENDPOINT` names. A download that is
//! cut off goes on where it stopped. An error is a sentence for the user.

use std::fs::TryLockError;
use std::path::Path;
use std::time::Duration;
use std::{fmt, io};

use reqwest::header::{CONTENT_LENGTH, ETAG, RANGE};
use reqwest::{Client, ClientBuilder, Method, RequestBuilder, StatusCode};
#[cfg(unix)]
use tokio::fs::symlink;
#[cfg(windows)]
use tokio::fs::symlink_file as symlink;
use tokio::fs::{self, OpenOptions};
use tokio::io::AsyncWriteExt;

use crate::digest::short_digest;
use crate::http::root_cause;

const HUB: &str = "https://huggingface.co";
const MAX_FILE_BYTES: u64 = 64 << 30;
const TIMEOUT: Duration = Duration::from_secs(60);
/// How often in a row a request may bring nothing.
const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(250);

/// Whether `name` is `OWNER/MODEL`, and so is safe in a path and in a URL.
pub(crate) fn is_name(name: &str) -> bool {
    let is_plain = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
    };
    name.split_once('/').is_some_and(|(owner, model)| is_plain(owner) && is_plain(model))
}

/// Which hub to ask, and the token for its gated models.
#[derive(Clone)]
pub(crate) struct Access {
    endpoint: String,
    token: Option<String>,
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access").finish_non_exhaustive()
    }
}

impl Access {
    pub(crate) fn from_env(env: &dyn Fn(&str) -> Option<String>) -> Self {
        let get = |name: &str| env(name).filter(|value| !value.is_empty());
        let endpoint = get("HF_ENDPOINT").as_deref().unwrap_or(HUB).trim_end_matches('/').into();
        Self { endpoint, token: get("HF_TOKEN") }
    }
}

/// A file as the hub has it now.
pub(crate) struct RemoteFile {
    name: String,
    pub(crate) size: u64,
    /// Changes with the content, so that two versions are never joined.
    version: String,
}

/// One model on the hub.
pub(crate) struct Repository<'a> {
    name: &'a str,
    access: &'a Access,
    client: Client,
}

impl<'a> Repository<'a> {
    pub(crate) fn new(
        name: &'a str,
        access: &'a Access,
        http: ClientBuilder,
    ) -> Result<Self, String> {
        let client = http.connect_timeout(TIMEOUT / 6).read_timeout(TIMEOUT).build();
        Ok(Self { name, access, client: client.map_err(|error| unreachable(name, error))? })
    }

    /// All the `required` files, and those of the `optional` that exist.
    pub(crate) async fn files(
        &self,
        required: &[&str],
        optional: &[&str],
    ) -> Result<Vec<RemoteFile>, String> {
        let mut files = Vec::new();
        for file in required.iter().chain(optional) {
            let response = self.request(Method::HEAD, file).send().await;
            let response = response.map_err(|error| unreachable(self.name, error))?;
            match response.status() {
                StatusCode::OK => {}
                StatusCode::NOT_FOUND if optional.contains(file) => continue,
                status => return Err(self.refusal(status, file)),
            }
            let header = |name| response.headers().get(name).and_then(|it| it.to_str().ok());
            let size = header(CONTENT_LENGTH).and_then(|size| size.parse().ok());
            let size = size.filter(|size| *size <= MAX_FILE_BYTES).ok_or_else(|| {
                format!("the hub gives {file} no size, or one over {} GiB", MAX_FILE_BYTES >> 30)
            })?;
            let version = short_digest(format!("{size} {:?}", header(ETAG)).as_bytes());
            files.push(RemoteFile { name: (*file).to_owned(), size, version });
        }
        Ok(files)
    }

    /// Brings `files` into `folder`. `on_progress` is told how many of their bytes are there.
    pub(crate) async fn download(
        &self,
        files: &[RemoteFile],
        folder: &Path,
        on_progress: &(dyn Fn(u64) + Sync),
    ) -> Result<(), String> {
        let mut done = 0;
        for file in files {
            let path = folder.join(&file.name);
            // By this name a later start knows whether what it finds is still the hub's version.
            let part = path.with_added_extension(&file.version);
            self.fetch(file, &part, &|bytes| on_progress(done + bytes)).await?;
            let _ = fs::remove_file(&path).await;
            let name = part.file_name().unwrap_or_default();
            symlink(name, &path).await.map_err(|cause| unwritable(&path, &cause))?;
            done += file.size;
            on_progress(done);
        }
        Ok(())
    }

    async fn fetch(
        &self,
        file: &RemoteFile,
        part: &Path,
        on_progress: &(dyn Fn(u64) + Sync),
    ) -> Result<(), String> {
        let (mut most, mut failures) = (size_of(part).await.unwrap_or(0), 0);
        while let Err(error) = self.fetch_rest(file, part, on_progress).await {
            let size = size_of(part).await.unwrap_or(0);
            (most, failures) = if size > most { (size, 0) } else { (most, failures + 1) };
            if failures == ATTEMPTS {
                return Err(format!("{error}. Run the command again to go on with the download"));
            }
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    }

    /// One attempt to add to `part` all that it lacks.
    async fn fetch_rest(
        &self,
        file: &RemoteFile,
        part: &Path,
        on_progress: &(dyn Fn(u64) + Sync),
    ) -> Result<(), String> {
        let unwritten = |cause| unwritable(part, &cause);
        fs::create_dir_all(part.parent().unwrap_or(part)).await.map_err(unwritten)?;
        let out = OpenOptions::new().create(true).append(true).open(part).await;
        let mut out = out.map_err(unwritten)?;
        let mut done = size_of(part).await.unwrap_or(0);
        if done == file.size {
            return Ok(());
        }
        let request = self.request(Method::GET, &file.name).header(RANGE, format!("bytes={done}-"));
        let mut response = request.send().await.map_err(|error| unreachable(self.name, error))?;
        match response.status() {
            StatusCode::PARTIAL_CONTENT => {}
            // This mirror knows no ranges.
            StatusCode::OK => done = out.set_len(0).await.map(|()| 0).map_err(unwritten)?,
            status => return Err(self.refusal(status, &file.name)),
        }
        while let Some(bytes) = response.chunk().await.map_err(|it| unreachable(self.name, it))? {
            done += bytes.len() as u64;
            if done > file.size {
                out.set_len(0).await.map_err(unwritten)?;
                break;
            }
            out.write_all(&bytes).await.map_err(unwritten)?;
            out.flush().await.map_err(unwritten)?;
            on_progress(done);
        }
        if done != file.size {
            return Err(format!("the hub did not send the {} bytes of {}", file.size, file.name));
        }
        out.sync_all().await.map_err(unwritten)
    }

    /// The token is dropped at a redirect to another host.
    fn request(&self, method: Method, file: &str) -> RequestBuilder {
        let Access { endpoint, token } = self.access;
        let request =
            self.client.request(method, format!("{endpoint}/{}/resolve/main/{file}", self.name));
        token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    fn refusal(&self, status: StatusCode, file: &str) -> String {
        let gated = if matches!(status.as_u16(), 401 | 403) { ", or set HF_TOKEN" } else { "" };
        let name = self.name;
        format!(
            "{name} is no folder, and the hub answered {status} for its {file}; check the name{gated}"
        )
    }
}

/// Waits until no other process works on `path`. The lock lasts as long as the result.
pub(crate) async fn lock(path: &Path) -> Result<std::fs::File, String> {
    let unwritten = |cause| unwritable(path, &cause);
    fs::create_dir_all(path.parent().unwrap_or(path)).await.map_err(unwritten)?;
    let file = fs::File::create(path.with_added_extension("lock")).await.map_err(unwritten)?;
    let file = file.into_std().await;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => tokio::time::sleep(PAUSE).await,
            Err(TryLockError::Error(cause)) => return Err(unwritten(cause)),
        }
    }
}

pub(crate) fn unwritable(path: &Path, cause: &io::Error) -> String {
    format!("cannot write {}: {cause}", path.display())
}

fn unreachable(name: &str, error: reqwest::Error) -> String {
    format!("the hub that has {name} cannot be reached: {}", root_cause(&error.without_url()))
}

async fn size_of(path: &Path) -> Option<u64> {
    fs::metadata(path).await.ok().map(|file| file.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hub_name_cannot_leave_the_cache() {
        assert!(is_name("cross-encoder/ms-marco-MiniLM-L6-v2"));
        for name in ["../x", "a/..", "/a", "./a", "a/b/c", "a", "a/b?c", "a/"] {
            assert!(!is_name(name), "{name}");
        }
    }
}
