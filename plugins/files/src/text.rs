//! Between a file's bytes and its text.

use std::io::Read;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::BOM;

/// How a file's text is stored: as its BOM says, or else as UTF-8.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    encoding: &'static Encoding,
    /// Zero if there is no BOM.
    bom_length: usize,
}

impl Format {
    /// The format of a file that starts with these bytes.
    pub(crate) fn of(start: &[u8]) -> Self {
        let (encoding, bom_length) = Encoding::for_bom(start).unwrap_or((UTF_8, 0));
        Self { encoding, bom_length }
    }

    pub(crate) fn is_utf8(self) -> bool {
        self.encoding == UTF_8
    }

    /// The text after the BOM, if [`Self::encode`] would give back the same bytes.
    pub(crate) fn decode(self, bytes: &[u8]) -> Option<String> {
        let bytes = bytes.get(self.bom_length..)?;
        let text = self.encoding.decode_without_bom_handling_and_without_replacement(bytes)?;
        (!text.contains('\0')).then(|| text.into_owned())
    }

    /// The bytes of a file with this text. A BOM in the text is not added to the format's own.
    pub(crate) fn encode(self, text: &str) -> Vec<u8> {
        if self.bom_length == 0 {
            return text.into();
        }
        let text = format!("{BOM}{}", text.trim_start_matches(BOM));
        if self.encoding == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            text.into()
        }
    }
}

/// Turns UTF-16 with a BOM into UTF-8, and leaves any other bytes as they are.
pub(crate) fn as_utf8(file: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file)
}

/// Says why a file's bytes could not be decoded.
pub(crate) fn not_text(path: &str) -> String {
    format!(
        "{path} is not UTF-8 text. It is binary, or it is in another encoding (such as GBK or \
         Windows-1252) and must be saved as UTF-8 first."
    )
}
