//! The text of PDF, Word and Excel files, as Markdown.
//!
//! This is no plugin. The host runs it, with no access at all, for the plugins that import
//! `paddock:documents/extract` and for the index. A parser that panics or runs away takes down only
//! its own instance.

mod archive;
mod markdown;
mod pdf;
mod problem;
mod sheets;
#[cfg(test)]
mod tests;
mod word;

use std::io::Cursor;

use calamine::{Ods, Reader, Xls, Xlsb, Xlsx};
use cfb::CompoundFile;

use crate::archive::Archive;
use crate::problem::Problem;

const ZIP: &[u8] = b"PK";
const OLE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
/// How far into a file PDF readers look for its header.
const PDF_HEADER_BYTES: usize = 1024;

/// The text of a whole file, or a message that says why there is none.
pub fn text(file: Vec<u8>) -> Result<String, String> {
    let is_pdf = file.windows(5).take(PDF_HEADER_BYTES).any(|it| it == b"%PDF-");
    let text = match &file[..] {
        [] => Err(Problem::Empty),
        zip if zip.starts_with(ZIP) => from_zip(zip),
        ole if ole.starts_with(OLE) => from_ole(ole),
        _ if is_pdf => pdf::text(file),
        _ => Err(Problem::Unknown),
    };
    text.map_err(|problem| problem.to_string())
}

/// Office since 2007, and OpenDocument.
fn from_zip(file: &[u8]) -> Result<String, Problem> {
    let mut archive = Archive::open(file)?;
    let Some(main) = archive.main_part()? else {
        return match archive.read("mimetype")?.as_deref().map(str::trim) {
            Some("application/vnd.oasis.opendocument.spreadsheet") => {
                archive.check_size()?;
                sheets::dense(Ods::new(Cursor::new(file))?)
            }
            Some(kind) if kind.contains("opendocument") => Err(Problem::OpenDocument),
            _ => Err(Problem::Archive),
        };
    };
    archive.check_size()?;
    match main.split_once('/') {
        Some(("word", _)) => word::text(&mut archive, &main),
        Some(("xl", "workbook.bin")) => sheets::dense(Xlsb::new(Cursor::new(file))?),
        Some(("xl", _)) => sheets::xlsx(Xlsx::new(Cursor::new(file))?),
        Some(("ppt", _)) => Err(Problem::Slides),
        _ => Err(Problem::Unknown),
    }
}

/// Office before 2007, and any later file that has a password.
fn from_ole(file: &[u8]) -> Result<String, Problem> {
    // Calamine accepts some containers that `cfb` does not, so it has the first try.
    let no_workbook = match Xls::new(Cursor::new(file)) {
        Ok(workbook) => return sheets::dense(workbook),
        Err(error) => error,
    };
    let container = CompoundFile::open(Cursor::new(file)).map_err(Problem::damaged)?;
    let holds = |stream: &str| container.is_stream(stream);
    Err(if holds("EncryptedPackage") {
        Problem::Encrypted
    } else if holds("WordDocument") {
        Problem::OldWord
    } else if holds("PowerPoint Document") {
        Problem::Slides
    } else if holds("Workbook") || holds("Book") {
        no_workbook.into()
    } else {
        Problem::Unknown
    })
}

// The exported names are not valid symbols for a native linker.
#[cfg(target_family = "wasm")]
#[allow(unsafe_code, reason = "generated")]
mod export {
    wit_bindgen::generate!({ path: "../../wit/documents", world: "extractor" });

    struct Extractor;

    impl exports::paddock::documents::extract::Guest for Extractor {
        fn text(document: Vec<u8>) -> Result<String, String> {
            crate::text(document)
        }
    }

    export!(Extractor);
}
