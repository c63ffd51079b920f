//! The text of PDF, Word and Excel files. The host has the parsers, so the plugin stays small.
//!
//! ```no_run
//! use paddock_sdk::documents;
//!
//! let bytes = std::fs::read("report.pdf")?;
//! if documents::is_document(&bytes) {
//!     println!("{}", documents::text(&bytes)?);
//! }
//! # Ok::<(), paddock_sdk::Error>(())
//! ```

mod bindings {
    wit_bindgen::generate!({ path: "wit/documents", world: "imports" });
}

/// The size of the largest file that [`text`] takes: 50 MiB.
pub const MAX_BYTES: usize = 50 << 20;

const ZIP: &[u8] = b"PK\x03\x04";
/// The container of older Office files, and of encrypted ones.
const OLE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";

/// Whether a file that starts with these bytes is one for [`text`]: a PDF, or one of the two
/// containers that Office uses, ZIP and OLE. Eight bytes are enough, but for a PDF that a server
/// has put blank lines before.
pub fn is_document(start: &[u8]) -> bool {
    let trimmed = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(start).trim_ascii_start();
    trimmed.starts_with(b"%PDF-") || start.starts_with(ZIP) || start.starts_with(OLE)
}

/// The text of a whole file, as Markdown.
///
/// It fails for a file that is scanned, encrypted, damaged, too large or of another format, and
/// always outside Paddock. The message gives cause and cure, in the form "it is ...; do ...".
pub fn text(bytes: &[u8]) -> Result<String, String> {
    if cfg!(not(target_family = "wasm")) {
        return Err("it is a document, which a plugin can read only inside Paddock".to_owned());
    }
    bindings::paddock::documents::extract::text(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_is_told_by_its_first_bytes() {
        for start in [&b"%PDF-1.7"[..], b"\xef\xbb\xbf\r\n%PDF-1.4", ZIP, OLE] {
            assert!(is_document(start), "{start:?}");
        }
        for start in [&b""[..], b"PKG-INFO", b"A PDF starts with %PDF-1.7", b"\x89PNG"] {
            assert!(!is_document(start), "{start:?}");
        }
    }
}
