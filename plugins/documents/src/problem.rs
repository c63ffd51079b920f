//! Why a file gives no text.

use std::fmt::Display;

use calamine::{OdsError, XlsError, XlsbError, XlsxError};

/// Each message gives cause and cure, and leaves it to the caller to name the file.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("it is empty; copy or download it again")]
    Empty,
    #[error("it is damaged or cut short ({0}); copy or download it again, or save it anew")]
    Damaged(String),
    #[error("it is encrypted; open it with its password and save a copy that has none")]
    Encrypted,
    #[error(
        "it is a scanned PDF, with pictures and no text; add text with an OCR program such as \
         ocrmypdf"
    )]
    Scanned,
    #[error(
        "it is a PDF with no text, whose pages are blank or drawn; if they show words, add text \
         with an OCR program such as ocrmypdf"
    )]
    Blank,
    #[error(
        "it is a PDF whose fonts do not say which letters they draw; add text with an OCR program, \
         as in `ocrmypdf --force-ocr`"
    )]
    UnknownLetters,
    #[error(
        "it is a Word file with no text; if it holds scanned pages, save it as PDF and add text \
         with an OCR program such as ocrmypdf"
    )]
    NoWords,
    #[error("it is in Word's old .doc format, which cannot be read; save it as .docx or PDF")]
    OldWord,
    #[error("it is a PowerPoint file, which cannot be read; save it as PDF")]
    Slides,
    #[error("it is an OpenDocument file, of which only .ods can be read; save it as .docx or PDF")]
    OpenDocument,
    #[error("it is a ZIP archive, not a PDF, Word or Excel file; unpack it and read what it holds")]
    Archive,
    #[error("it is not a PDF, Word or Excel file; save it as one of those, or as text")]
    Unknown,
    #[error("it unpacks to more than {0} MiB, the limit for a document; split it")]
    TooLarge(u64),
}

impl Problem {
    pub(crate) fn damaged(cause: impl Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<XlsError> for Problem {
    fn from(error: XlsError) -> Self {
        if matches!(error, XlsError::Password) { Self::Encrypted } else { Self::damaged(error) }
    }
}

impl From<OdsError> for Problem {
    fn from(error: OdsError) -> Self {
        if matches!(error, OdsError::Password) { Self::Encrypted } else { Self::damaged(error) }
    }
}

impl From<XlsxError> for Problem {
    fn from(error: XlsxError) -> Self {
        Self::damaged(error)
    }
}

impl From<XlsbError> for Problem {
    fn from(error: XlsbError) -> Self {
        Self::damaged(error)
    }
}
