//! `wit-docs WIT_FOLDER COMPONENT` appends a package's doc comments to a component, as the
//! standard `package-docs` section. The Rust toolchain leaves them out.

use std::{env, fs};

use anyhow::{Result, bail};
use wasm_encoder::{CustomSection, Section};
use wit_parser::{PackageMetadata, Resolve};

fn main() -> Result<()> {
    let [_, wit, component] = &*env::args().collect::<Vec<_>>() else {
        bail!("usage: wit-docs WIT_FOLDER COMPONENT");
    };
    let mut resolve = Resolve::new();
    let (package, _) = resolve.push_dir(wit)?;
    let docs = PackageMetadata::extract(&resolve, package).encode()?;

    let mut bytes = fs::read(component)?;
    CustomSection { name: PackageMetadata::SECTION_NAME.into(), data: docs.into() }
        .append_to(&mut bytes);
    Ok(fs::write(component, bytes)?)
}
