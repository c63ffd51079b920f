//! What the compiler learns of a component without running it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wasmparser::{Parser, Payload};
use wasmtime::component::Component;

use crate::runtime::kinds::functions::{self, Export};
use crate::runtime::kinds::{command, tools};
use crate::runtime::language::Language;
use crate::runtime::manifest::at_most;
use crate::runtime::{Kind, LoadError, MIB, Manifest, host};

/// More than a manifest within its limits takes.
const MAX_JSON: usize = 32 * MIB;

#[derive(Serialize, Deserialize)]
pub(in crate::runtime) struct Outline {
    /// Complete, except that a [`Kind::Tools`] plugin has yet to describe itself.
    pub manifest: Manifest,
    /// For [`Kind::Functions`]: the function behind each tool.
    pub exports: BTreeMap<String, Export>,
    pub language: Language,
    /// Whether instantiating it runs any of its code.
    pub has_start: bool,
}

impl Outline {
    pub(super) fn of(component: &Component, wasm: &[u8]) -> Result<Self, LoadError> {
        let mut outline = Self::by_kind(component, wasm)?;
        outline.manifest.imports = host::imports(component);
        outline.manifest.check()?;
        Ok(outline)
    }

    fn by_kind(component: &Component, wasm: &[u8]) -> Result<Self, LoadError> {
        let (language, has_start) = (Language::of(wasm), has_start(wasm));
        let plain = |manifest| Self { manifest, exports: BTreeMap::new(), language, has_start };
        if tools::is_exported(component)? {
            return Ok(plain(Manifest::empty(Kind::Tools)));
        }
        // Some toolchains give every component a `run`, so functions of its own come first.
        let (manifest, exports) = functions::discover(component, wasm)?;
        if exports.is_empty() && command::is_exported(component) {
            return Ok(plain(Manifest { skipped: manifest.skipped, ..command::manifest() }));
        }
        if exports.is_empty() && manifest.skipped.is_empty() {
            let problem = "it exports no functions, so it has no tools; export \
                           paddock:plugin/tools, wasi:cli/run or functions of your own";
            return Err(LoadError::Invalid(problem.to_owned()));
        }
        Ok(Self { manifest, exports, language, has_start })
    }

    /// An artifact: one line of JSON, then the native code.
    pub(super) fn pack(&self, native: &[u8]) -> Result<Vec<u8>, LoadError> {
        let json = serde_json::to_vec(self).map_err(LoadError::host)?;
        Ok([&json[..], b"\n", native].concat())
    }

    /// Checks the outline again, since the file may have taken over the compiler that made it.
    pub(in crate::runtime) fn unpack(artifact: &[u8]) -> Result<(Self, &[u8]), LoadError> {
        let mut parts = artifact.splitn(2, |&byte| byte == b'\n');
        let (json, native) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        at_most("the length in bytes of its manifest", json.len(), MAX_JSON)?;
        let outline: Self = serde_json::from_slice(json)
            .map_err(|error| LoadError::invalid("its compiled form is malformed", error))?;
        outline.manifest.check_compiled()?;
        Ok((outline, native))
    }
}

fn has_start(wasm: &[u8]) -> bool {
    Parser::new(0).parse_all(wasm).any(|payload| {
        matches!(
            payload,
            Ok(Payload::StartSection { .. } | Payload::ComponentStartSection { .. }) | Err(_)
        )
    })
}
