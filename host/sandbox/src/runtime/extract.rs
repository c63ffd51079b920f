//! What a call may ask about a document. The extractor runs as a call itself, hence the trait.

use async_trait::async_trait;

use super::Clock;

#[async_trait]
pub(super) trait Extract: Send + Sync {
    /// The text of `document`, for the call whose clock is `caller`.
    async fn text_for(&self, document: Vec<u8>, caller: Clock) -> Result<String, ExtractError>;
}

/// Why a document gave no text. The message does not name the file; the caller knows it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ExtractError {
    /// The cause lies in the document, so trying again will not help.
    #[error("{0}")]
    Unreadable(String),
    /// This machine is at fault, not the document.
    #[error("the extractor for PDF, Word and Excel files cannot run: {0}")]
    Host(String),
}

impl ExtractError {
    pub(super) fn host(error: impl ToString) -> Self {
        Self::Host(error.to_string())
    }

    /// For a call, or a whole sandbox, that was given no extractor.
    pub(super) fn no_extractor() -> Self {
        Self::Unreadable("it is a document, and this host has no extractor for those".to_owned())
    }
}
