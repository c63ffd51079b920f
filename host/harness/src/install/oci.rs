//! Pulling a plugin from an OCI registry.

use anyhow::{Result, bail};
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::manifest::WASM_LAYER_MEDIA_TYPE;
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use url::Url;

use super::transfer::{TIMEOUT, gather};
use crate::http::is_loopback;

/// What `wkg`, the older Wasm tools and `oras` call a layer that is a Wasm file.
const WASM_TYPES: [&str; 3] = [
    "application/wasm",
    WASM_LAYER_MEDIA_TYPE,
    "application/vnd.module.wasm.content.layer.v1+wasm",
];

/// The one Wasm layer of `image`, checked against the digest in its manifest.
pub(super) async fn pull(image: &Reference) -> Result<Vec<u8>> {
    // oci-client builds its own client, and needs the TLS provider that this installs.
    drop(paddock_sandbox::net::client_builder());
    let registry = image.resolve_registry();
    let local = Url::parse(&format!("http://{registry}")).is_ok_and(|url| is_loopback(&url));
    let plain = local.then(|| registry.to_owned());
    let client = Client::try_from(ClientConfig {
        protocol: ClientProtocol::HttpsExcept(plain.into_iter().collect()),
        connect_timeout: Some(TIMEOUT),
        read_timeout: Some(TIMEOUT),
        ..ClientConfig::default()
    })?;

    let (manifest, _) = client.pull_image_manifest(image, &RegistryAuth::Anonymous).await?;
    let mut layers = manifest.layers;
    if layers.len() > 1 {
        layers.retain(|layer| WASM_TYPES.contains(&layer.media_type.as_str()));
    }
    let [layer] = layers.as_slice() else {
        bail!("it has {} Wasm layers, and a plugin is exactly one", layers.len());
    };
    // By digest alone: a descriptor's `urls` would let the manifest send us to any host.
    let blob = client.pull_blob_stream(image, layer.digest.as_str()).await?;
    gather(blob.content_length, blob.stream).await
}
