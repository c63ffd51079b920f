//! Downloading a model from Hugging Face, or from the mirror that `HF_ENDPOINT` names.

use std::path::Path;
use std::time::Duration;
use std::{env, io};

use reqwest::{ClientBuilder, Response, StatusCode};
use tokio::fs::{self, File};
use tokio::io::AsyncWriteExt;

use super::Unavailable;
use super::bert::{CONFIG, POOLING, TOKENIZER, WEIGHTS};

const HUB: &str = "https://huggingface.co";
const MAX_FILE_BYTES: usize = 3 << 30;
const PATIENCE: Duration = Duration::from_secs(60);

/// Whether `name` is `OWNER/MODEL`, and so is safe in a path and in a URL.
pub(super) fn is_name(name: &str) -> bool {
    let is_plain = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
    };
    name.split_once('/').is_some_and(|(owner, model)| is_plain(owner) && is_plain(model))
}

/// Makes `folder` appear with all the model's files, or not at all.
pub(super) async fn download(
    name: &str,
    folder: &Path,
    http: ClientBuilder,
) -> Result<(), Unavailable> {
    let hub = env::var("HF_ENDPOINT").ok().filter(|url| !url.is_empty());
    let hub = hub.as_deref().unwrap_or(HUB).trim_end_matches('/');
    let lost = |error| Unavailable::unreachable(&format!("the hub that has {name}"), error);
    let unwritten =
        |cause| Unavailable(format!("cannot download to {}: {cause}", folder.display()));

    let client = http.connect_timeout(PATIENCE / 6).read_timeout(PATIENCE).build().map_err(lost)?;
    let parent = folder.parent().unwrap_or(folder);
    fs::create_dir_all(parent).await.map_err(unwritten)?;
    let draft = tempfile::tempdir_in(parent).map_err(unwritten)?;
    for file in [CONFIG, POOLING, TOKENIZER, WEIGHTS] {
        let url = format!("{hub}/{name}/resolve/main/{file}");
        let response = client.get(url).send().await.map_err(lost)?;
        match response.status() {
            StatusCode::OK => save(response, &draft.path().join(file)).await.map_err(unwritten)?,
            StatusCode::NOT_FOUND if file == POOLING => {}
            status => Err(Unavailable(format!(
                "{name} is no folder, and the hub answered {status} for its {file}; check the name"
            )))?,
        }
    }
    match fs::rename(draft.path(), folder).await {
        // Otherwise another process was first.
        Err(cause) if !folder.is_dir() => Err(unwritten(cause)),
        _ => Ok(()),
    }
}

async fn save(mut response: Response, path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path)).await?;
    let mut file = File::create(path).await?;
    let mut room = MAX_FILE_BYTES;
    while let Some(bytes) =
        response.chunk().await.map_err(|it| io::Error::other(it.without_url()))?
    {
        let too_large = || io::Error::other(format!("a file is over {} GiB", MAX_FILE_BYTES >> 30));
        room = room.checked_sub(bytes.len()).ok_or_else(too_large)?;
        file.write_all(&bytes).await?;
    }
    file.flush().await?;
    file.sync_all().await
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
