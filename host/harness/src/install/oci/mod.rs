//! Pulling a plugin from an OCI registry.

mod registry;
mod signatures;

use anyhow::{Result, bail, ensure};
use oci_client::Reference;
use oci_client::manifest::{ImageIndexEntry, OciManifest, WASM_LAYER_MEDIA_TYPE};
use paddock_sandbox::runtime::Source;

use self::registry::Registry;
use crate::lock::Signer;

/// What `wkg`, the older Wasm tools and `oras` call a layer that is a Wasm file.
const WASM_TYPES: [&str; 3] = [
    "application/wasm",
    WASM_LAYER_MEDIA_TYPE,
    "application/vnd.module.wasm.content.layer.v1+wasm",
];

/// The one Wasm layer of `image`, checked against the digest in its manifest. With a `signer`,
/// that manifest or the index above it must have their signature.
pub(super) async fn pull(image: &Reference, signer: Option<&Signer>) -> Result<Vec<u8>> {
    let registry = Registry::of(image).await?;
    let (mut manifest, digest) = registry.manifest(image).await?;
    let mut digests = vec![digest];
    if let OciManifest::ImageIndex(index) = &manifest {
        let entry = image.clone_with_digest(wasm_entry(&index.manifests)?.digest.clone());
        let (inner, digest) = registry.manifest(&entry).await?;
        manifest = inner;
        digests.push(digest);
    }
    let OciManifest::Image(manifest) = manifest else {
        bail!("its index holds only another index")
    };
    if let Some(signer) = signer {
        signatures::check(&registry, image, &digests, signer).await?;
    }
    let mut layers = manifest.layers;
    if layers.len() > 1 {
        layers.retain(|layer| WASM_TYPES.contains(&layer.media_type.as_str()));
    }
    let [layer] = layers.as_slice() else {
        bail!("it has {} Wasm layers, and a plugin is exactly one", layers.len());
    };
    registry.blob(image, &layer.digest, Source::MAX_BYTES).await
}

/// The entry for WASI 0.2, or else for Wasm, or else for no platform.
fn wasm_entry(entries: &[ImageIndexEntry]) -> Result<&ImageIndexEntry> {
    let rank = |entry: &ImageIndexEntry| {
        let platform = entry.platform.as_ref().map(|it| format!("{}/{}", it.os, it.architecture));
        let names_wasm =
            |text: &Option<String>| text.as_ref().is_some_and(|it| it.contains("wasm"));
        match platform.as_deref() {
            Some("wasip2/wasm") => Some(2),
            _ if names_wasm(&platform) || names_wasm(&entry.artifact_type) => Some(1),
            None => Some(0),
            Some(_) => None,
        }
    };
    let best = entries.iter().filter_map(rank).max();
    let found: Vec<_> = entries.iter().filter(|it| best.is_some() && rank(it) == best).collect();
    ensure!(!found.is_empty(), "its index has no entry for Wasm");
    let [entry] = found[..] else {
        bail!("its index has {} entries that may be Wasm; name one as NAME@DIGEST", found.len());
    };
    Ok(entry)
}
