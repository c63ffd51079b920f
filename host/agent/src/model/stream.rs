//! From the chunks of a body to a reply, with no I/O.

use std::ops::ControlFlow;

use super::codec::{Decoder, OnText};
use super::conversation::Reply;
use super::fault::Fault;
use super::sse::{Frame, Framer};

/// A stream spends some hundred bytes on each token.
const MAX_BYTES: usize = 64 << 20;

/// One reply on its way in. Where its chunks are cut makes no difference.
pub(super) struct Stream {
    framer: Framer,
    decoder: Box<dyn Decoder>,
    size: usize,
}

impl Stream {
    pub(super) fn new(decoder: Box<dyn Decoder>) -> Self {
        Self { framer: Framer::default(), decoder, size: 0 }
    }

    /// Takes the next chunk, or `None` at the end of the body. Breaks when no more is wanted.
    pub(super) fn push(
        &mut self,
        chunk: Option<&[u8]>,
        on_text: OnText<'_>,
    ) -> Result<ControlFlow<()>, Fault> {
        self.size += chunk.map_or(0, <[u8]>::len);
        if self.size > MAX_BYTES {
            let limit = MAX_BYTES >> 20;
            return Err(Fault::Unusable(format!(
                "sent a reply of over {limit} MiB. Set `max_tokens`"
            )));
        }
        let last = if chunk.is_none() { self.framer.finish()? } else { Vec::new() };
        for frame in self.framer.push(chunk.unwrap_or_default()).chain(last.into_iter().map(Ok)) {
            let frame = frame?;
            if let Frame::Json(json) = &frame
                && let Some(fault) = Fault::within(json)
            {
                return Err(fault);
            }
            if self.decoder.push(frame, on_text)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(chunk.map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(())))
    }

    /// Fails unless the server has said that the reply is complete.
    pub(super) fn finish(self) -> Result<Reply, Fault> {
        self.decoder.finish()
    }
}
