//! Where cosign keeps an artifact's signatures in a registry.

use anyhow::{Result, bail};
use oci_client::Reference;
use oci_client::manifest::{OciDescriptor, OciManifest};

use super::registry::Registry;
use crate::install::cosign;
use crate::lock::Signer;

/// The most referrers, and the most layers, that are tried for one manifest.
const MAX_TRIED: usize = 100;

/// Fails unless `signer` has signed one of the manifests `digests`.
pub(super) async fn check(
    registry: &Registry,
    image: &Reference,
    digests: &[String],
    signer: &Signer,
) -> Result<()> {
    let mut found_any = false;
    for digest in digests {
        for layer in candidates(registry, image, digest).await.iter().take(MAX_TRIED) {
            let signature =
                layer.annotations.as_ref().and_then(|it| it.get(cosign::SIGNATURE_ANNOTATION));
            if signature.is_none() && !layer.media_type.starts_with(cosign::BUNDLE_TYPE) {
                continue;
            }
            found_any = true;
            // Anyone who can push can attach something broken, which must not hide a good signature.
            let Ok(stored) = registry.blob(image, &layer.digest, cosign::MAX_BYTES).await else {
                continue;
            };
            if match signature {
                Some(signature) => cosign::payload_signs(signer, &stored, signature, digest),
                None => cosign::bundle_signs(signer, &stored, digest),
            } {
                return Ok(());
            }
        }
    }
    match found_any {
        true => bail!("none of its signatures is by {signer}"),
        false => {
            bail!("the registry gave no signature for it; its author must run `cosign sign --key`")
        }
    }
}

/// The layers of the `.sig` tag, where cosign 2 pushes, and of the referrers, where cosign 3 does.
async fn candidates(registry: &Registry, image: &Reference, digest: &str) -> Vec<OciDescriptor> {
    let tag = format!("{}.sig", digest.replace(':', "-"));
    let tagged = Reference::with_tag(image.registry().into(), image.repository().into(), tag);
    let referrers =
        registry.client.pull_referrers(&image.clone_with_digest(digest.into()), None).await;
    let referrers = referrers.into_iter().flat_map(|index| index.manifests).take(MAX_TRIED);
    let places: Vec<_> = [tagged]
        .into_iter()
        .chain(referrers.map(|it| image.clone_with_digest(it.digest)))
        .collect();
    let mut layers = Vec::new();
    for place in places {
        if let Ok((OciManifest::Image(manifest), _)) = registry.manifest(&place).await {
            layers.extend(manifest.layers);
        }
    }
    layers
}
