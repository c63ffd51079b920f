//! `paddock:documents/extract`, which hands a guest's bytes to the extractor.

use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};

use super::Host;
use crate::runtime::bindings::documents::paddock::documents::extract;
use crate::runtime::{ExtractError, Failure};

pub(super) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    extract::add_to_linker::<_, HasSelf<Host>>(linker, |host| host)
}

impl extract::Host for Host {
    async fn text(&mut self, document: Vec<u8>) -> Result<Result<String, String>> {
        let text = match &self.documents {
            Some(documents) => documents.text_for(document, self.clock.clone()).await,
            None => Err(ExtractError::no_extractor()),
        };
        match text {
            Ok(text) => Ok(Ok(text)),
            Err(ExtractError::Unreadable(problem)) => Ok(Err(problem)),
            // This ends the call, or a guest could have the compile tried for ever, off its clock.
            Err(fault @ ExtractError::Host(_)) => Err(Failure::host(fault).into()),
        }
    }
}
