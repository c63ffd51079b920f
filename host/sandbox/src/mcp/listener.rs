//! What a server tells the host during a call.

use async_trait::async_trait;
use serde_json::Value;

use crate::runtime::Manifest;

/// Attends one call. All text is the server's own: untrusted.
#[async_trait]
pub trait Listener: Send + Sync {
    /// Is given the tools that the server lists now. An error keeps the call from being made.
    fn check_tools(&self, listed: &Manifest) -> Result<(), String>;

    /// The server says how far it has come.
    fn progress(&self, text: &str);

    /// The server wants a person to fill in a form. `schema` is that of a flat object.
    async fn ask(&self, message: String, schema: Value) -> FormReply;
}

/// What a server is told of its form.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum FormReply {
    /// It was filled in with these values.
    Filled(Value),
    /// The person said no.
    Declined,
    /// Nobody answered.
    Unanswered,
}
