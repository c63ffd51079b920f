//! Decompresses a reply, so that the scrubber reads the same bytes as the guest.

use std::io::{self, BufRead, Read};
use std::sync::{Arc, Weak};

use brotli_decompressor::{BrotliDecoderParameter, Decompressor};
use flate2::bufread::{DeflateDecoder, GzDecoder, ZlibDecoder};
use ruzstd::decoding::StreamingDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};

use super::{Response, mebibytes};

/// The most encodings on one body.
const MAX_ENCODINGS: usize = 3;

/// The window that RFC 9659 lets a zstd reply ask for. Brotli's format allows 16 MiB.
const ZSTD_WINDOW_MB: u32 = 8;

/// How much a decoder is given between two looks at whether anyone still waits for it.
const PORTION: usize = 4096;

/// What servers call a body that they did not compress.
const IDENTITY: [&str; 6] = ["", "identity", "none", "binary", "utf-8", "utf8"];

/// Why a body is withheld. Each message completes "the server answered, but …", and none quotes
/// the body.
#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("its body has the encoding {0:?}; ask for gzip, deflate, br, zstd or identity")]
    Unknown(String),
    #[error("its body is compressed more than {MAX_ENCODINGS} times; ask for identity")]
    TooMany,
    #[error("a part of a compressed body cannot be decompressed; ask without a Range header")]
    Partial,
    #[error("its compressed body is damaged or incomplete; try again, or ask for identity")]
    Damaged,
    #[error("its body needs over {0} MiB to decompress; raise the plugin's `limits.body_mb`")]
    TooLarge(u32),
}

#[derive(Clone, Copy)]
enum Encoding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

/// Whether [`decompress`] knows how to, as far as the headers tell.
pub(super) fn is_supported(reply: &Response) -> bool {
    let names = encoding_names(&reply.headers);
    names.is_empty() || (reply.status != 206 && names.iter().all(|it| Encoding::named(it).is_ok()))
}

/// `reply` as it would be if the server had not compressed it. The limit holds for each layer.
pub(super) async fn decompress(mut reply: Response, limit_mb: u32) -> Result<Response, Error> {
    let names = encoding_names(&reply.headers);
    reply.headers.retain(|(name, _)| name != "content-encoding");
    if names.is_empty() {
        return Ok(reply);
    }
    reply.headers.retain(|(name, _)| name != "content-length" && name != "transfer-encoding");
    // The headers of a HEAD, 204 or 304 describe a body that is not there.
    if reply.body.is_empty() {
        return Ok(reply);
    }
    if reply.status == 206 {
        return Err(Error::Partial);
    }
    if names.len() > MAX_ENCODINGS {
        return Err(Error::TooMany);
    }
    let encodings: Vec<_> =
        names.iter().map(|name| Encoding::named(name)).collect::<Result<_, _>>()?;
    let waiting = Arc::new(());
    let waiter = Arc::downgrade(&waiting);
    let body = tokio::task::spawn_blocking(move || {
        let mut outermost_first = encodings.into_iter().rev();
        outermost_first.try_fold(reply.body, |body, encoding| {
            encoding.decode(Input { bytes: &body, waiter: &waiter }, limit_mb).map(Into::into)
        })
    });
    reply.body = body.await.map_err(|_panic| Error::Damaged)??;
    reply.headers.push(("content-length".into(), reply.body.len().to_string()));
    Ok(reply)
}

/// The encodings that are still on the body, in the order in which the server applied them.
fn encoding_names(headers: &[(String, String)]) -> Vec<String> {
    let listed = |header: &str| -> Vec<String> {
        let values = headers.iter().filter(|(name, _)| name == header);
        let names = values.flat_map(|(_, value)| value.split(','));
        names.map(|name| name.trim().to_ascii_lowercase()).collect()
    };
    let mut transfer = listed("transfer-encoding");
    // The HTTP client undoes this one, and only in the last place.
    transfer.pop_if(|name| name == "chunked");
    let names = listed("content-encoding").into_iter().chain(transfer);
    names.filter(|name| !IDENTITY.contains(&name.as_str())).collect()
}

impl Encoding {
    fn named(name: &str) -> Result<Self, Error> {
        match name {
            "gzip" | "x-gzip" => Ok(Self::Gzip),
            "deflate" => Ok(Self::Deflate),
            "br" => Ok(Self::Brotli),
            "zstd" => Ok(Self::Zstd),
            other => Err(Error::Unknown(format!("{other:.40}"))),
        }
    }

    fn decode(self, body: Input<'_>, limit_mb: u32) -> Result<Vec<u8>, Error> {
        let mut output = Output { bytes: Vec::new(), limit_mb };
        match self {
            Self::Gzip => gzip_members(body, &mut output),
            Self::Deflate if has_zlib_header(body.bytes) => output.append(ZlibDecoder::new(body)),
            Self::Deflate => output.append(DeflateDecoder::new(body)),
            Self::Brotli => {
                let mut decoder = Decompressor::new(body, PORTION);
                // This extension, which is no part of `br`, allows a window of 1 GiB.
                decoder.set_parameter(BrotliDecoderParameter::BROTLI_DECODER_PARAM_LARGE_WINDOW, 0);
                output.append(decoder)
            }
            Self::Zstd => zstd_frames(body, &mut output),
        }?;
        Ok(output.bytes)
    }
}

/// `deflate` is defined to have this header, and some servers leave it out.
fn has_zlib_header(body: &[u8]) -> bool {
    let [method, flags, ..] = *body else { return false };
    method & 0x0f == 8 && u16::from_be_bytes([method, flags]).is_multiple_of(31)
}

/// Like `gzip`, this drops whatever follows the last member, such as a stray line feed.
fn gzip_members(mut body: Input<'_>, output: &mut Output) -> Result<(), Error> {
    loop {
        output.append(GzDecoder::new(&mut body))?;
        if !body.bytes.starts_with(&[0x1f, 0x8b]) {
            return Ok(());
        }
    }
}

fn zstd_frames(mut body: Input<'_>, output: &mut Output) -> Result<(), Error> {
    let window_mb = output.limit_mb.max(ZSTD_WINDOW_MB);
    while !body.bytes.is_empty() {
        match StreamingDecoder::new_with_max_window_size(&mut body, u64::from(window_mb) << 20) {
            Ok(mut frame) => {
                output.append(&mut frame)?;
                let sent = frame.decoder.get_checksum_from_data();
                if sent.is_some() && sent != frame.decoder.get_calculated_checksum() {
                    return Err(Error::Damaged);
                }
            }
            Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                length,
                ..
            })) => body.bytes = body.bytes.get(length as usize..).ok_or(Error::Damaged)?,
            Err(FrameDecoderError::WindowSizeTooBig { .. }) => {
                return Err(Error::TooLarge(window_mb));
            }
            Err(_) => return Err(Error::Damaged),
        }
    }
    Ok(())
}

/// Compressed bytes, which fail once the call has ended. A stream of empty blocks takes long and
/// gives no output, so the limit on that does not stop it.
struct Input<'a> {
    bytes: &'a [u8],
    waiter: &'a Weak<()>,
}

impl BufRead for Input<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        match self.waiter.strong_count() {
            0 => Err(io::ErrorKind::TimedOut.into()),
            _ => Ok(self.bytes.get(..PORTION).unwrap_or(self.bytes)),
        }
    }

    fn consume(&mut self, amount: usize) {
        self.bytes.consume(amount);
    }
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.fill_buf()?.read(buffer)?;
        self.consume(read);
        Ok(read)
    }
}

/// Decompressed bytes, which stop at the limit.
struct Output {
    bytes: Vec<u8>,
    limit_mb: u32,
}

impl Output {
    fn append(&mut self, decoder: impl Read) -> Result<(), Error> {
        let room = (mebibytes(self.limit_mb) - self.bytes.len()) as u64;
        let copied = io::copy(&mut decoder.take(room.saturating_add(1)), &mut self.bytes);
        if copied.map_err(|_| Error::Damaged)? > room {
            return Err(Error::TooLarge(self.limit_mb));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decoding_stops_once_nobody_waits() {
        let (waiting, empty_block) = (Arc::new(()), &[3, 0]);
        let waiter = &Arc::downgrade(&waiting);
        let decode = || Encoding::Deflate.decode(Input { bytes: empty_block, waiter }, 1);
        assert!(decode().is_ok());
        drop(waiting);
        assert!(decode().is_err());
    }
}
