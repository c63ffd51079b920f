//! Splits a body into JSON frames: server-sent events, or one plain document.
//!
//! `eventsource-stream` is not used, as it panics on a byte order mark, takes quadratic time on
//! long lines, and drops a last event that no blank line follows.

use std::mem;

use serde_json::{Value, json};

use super::fault::Fault;

const MAX_FRAME_BYTES: usize = 8 << 20;

#[derive(Debug, PartialEq)]
pub(super) enum Frame {
    Json(Value),
    /// OpenAI's `[DONE]`.
    Done,
}

/// Works on bytes, so a character may be split between chunks anywhere. It goes by what the body
/// holds and not by its content type, which servers and proxies get wrong.
#[derive(Default)]
pub(super) struct Framer {
    line: Vec<u8>,
    after_return: bool,
    data: Vec<u8>,
    is_error: bool,
    /// The lines that belong to no event.
    plain: Vec<u8>,
    saw_event: bool,
}

impl Framer {
    /// The frames that `chunk` completes. Those before a fault come first.
    pub(super) fn push(&mut self, chunk: &[u8]) -> impl Iterator<Item = Result<Frame, Fault>> {
        chunk.iter().filter_map(|&byte| self.take(byte).transpose())
    }

    fn take(&mut self, byte: u8) -> Result<Option<Frame>, Fault> {
        match (byte, mem::replace(&mut self.after_return, byte == b'\r')) {
            (b'\n', true) => Ok(None),
            (b'\n' | b'\r', _) => self.end_line(),
            _ if self.line.len() + self.data.len() + self.plain.len() >= MAX_FRAME_BYTES => {
                let limit = MAX_FRAME_BYTES >> 20;
                Err(Fault::Unusable(format!("sent a message of over {limit} MiB")))
            }
            _ => {
                self.line.push(byte);
                Ok(None)
            }
        }
    }

    /// What is left when the body ends.
    pub(super) fn finish(&mut self) -> Result<Vec<Frame>, Fault> {
        let mut frames = self.push(b"\n\n\n").collect::<Result<Vec<_>, _>>()?;
        match serde_json::from_slice(&self.plain) {
            Ok(document) => frames.push(Frame::Json(document)),
            Err(error) if self.saw_event || error.is_eof() => {}
            Err(_) => {
                let problem = "answered with neither JSON nor an event stream. Check `base_url`";
                return Err(Fault::Unusable(problem.into()));
            }
        }
        Ok(frames)
    }

    fn end_line(&mut self) -> Result<Option<Frame>, Fault> {
        let line = mem::take(&mut self.line);
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
        let mut halves = line.splitn(2, |&byte| byte == b':');
        match (halves.next().unwrap_or_default(), halves.next().map(<[u8]>::trim_ascii)) {
            (b"", None) => return self.end_event(),
            (b"event", name) => self.is_error = name == Some(b"error"),
            // Some versions of llama.cpp send an error as a field of its own.
            (field @ (b"data" | b"error"), Some(data)) => {
                self.is_error |= field == b"error";
                self.data.extend(data);
                self.data.push(b'\n');
            }
            (b"" | b"id" | b"retry", _) => {}
            _ => self.plain.extend(line),
        }
        Ok(None)
    }

    fn end_event(&mut self) -> Result<Option<Frame>, Fault> {
        let (data, is_error) = (mem::take(&mut self.data), mem::take(&mut self.is_error));
        let data = String::from_utf8_lossy(data.trim_ascii());
        self.saw_event |= !data.is_empty();
        let frame = match serde_json::from_str::<Value>(&data) {
            _ if data.is_empty() => return Ok(None),
            _ if data == "[DONE]" => return Ok(Some(Frame::Done)),
            Ok(frame) if !is_error || frame.get("error").is_some() => frame,
            Ok(error) => json!({ "error": error }),
            Err(_) if is_error => json!({ "error": data }),
            // A keep-alive, such as `ping`.
            Err(_) if !data.starts_with('{') => return Ok(None),
            Err(error) => {
                return Err(Fault::Broken(format!("sent an event that is not JSON ({error})")));
            }
        };
        Ok(Some(Frame::Json(frame)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frames(chunks: &[&[u8]]) -> Result<Vec<Frame>, Fault> {
        let mut framer = Framer::default();
        let mut frames = Vec::new();
        for chunk in chunks {
            frames.extend(framer.push(chunk).collect::<Result<Vec<_>, _>>()?);
        }
        frames.extend(framer.finish()?);
        Ok(frames)
    }

    #[test]
    fn events_survive_every_split_and_every_line_ending() {
        let body = "\u{feff}: wait\n\nevent: x\ndata: {\"a\":\ndata: \"汉🙂\"}\n\ndata: ping\n\ndata:[DONE]";
        for ending in ["\n", "\r\n", "\r"] {
            let body = body.replace('\n', ending).into_bytes();
            for at in 0..body.len() {
                let got = frames(&[&body[..at], &body[at..]]).unwrap();
                assert_eq!(got, [Frame::Json(json!({ "a": "汉🙂" })), Frame::Done]);
            }
        }
    }

    #[test]
    fn a_plain_document_is_one_frame() {
        let got = frames(&[b"\n\n{\n  \"data\": 1,\n\n  \"b\": 2\n}"]).unwrap();
        assert_eq!(got, [Frame::Json(json!({ "data": 1, "b": 2 }))]);
    }

    #[test]
    fn a_web_page_and_an_endless_line_are_refused() {
        assert!(matches!(frames(&[b"<html></html>"]), Err(Fault::Unusable(_))));
        assert!(matches!(frames(&[&vec![b'x'; MAX_FRAME_BYTES + 1]]), Err(Fault::Unusable(_))));
    }

    #[test]
    fn an_error_event_holds_an_error() {
        for body in ["event: error\ndata: {\"code\":500}\n\n", "error: {\"code\":500}\n\n"] {
            let got = frames(&[body.as_bytes()]).unwrap();
            assert_eq!(got, [Frame::Json(json!({ "error": { "code": 500 } }))]);
        }
    }
}
