//! The limits of a download.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Result, ensure};
use futures::{Stream, StreamExt};

/// How long a server may be silent.
pub(super) const TIMEOUT: Duration = Duration::from_secs(30);

/// Collects a body, and stops as soon as it is known to be larger than `limit`.
pub(super) async fn gather<E: Into<anyhow::Error>>(
    announced: Option<u64>,
    chunks: impl Stream<Item = Result<impl AsRef<[u8]>, E>>,
    limit: usize,
) -> Result<Vec<u8>> {
    let fits = |bytes: u64| {
        ensure!(bytes <= limit as u64, "it is larger than {} MiB, which is the limit", limit >> 20);
        Ok(())
    };
    fits(announced.unwrap_or(0))?;
    let (mut body, mut chunks) = (Vec::new(), pin!(chunks));
    while let Some(chunk) = chunks.next().await {
        body.extend_from_slice(chunk.map_err(Into::into)?.as_ref());
        fits(body.len() as u64)?;
    }
    Ok(body)
}
