//! The forms in which cosign 2 and 3 store a signature that was made with a key.
//!
//! Only the key is trusted. Certificates and a transparency log's proofs are not looked at.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::lock::Signer;
use crate::text::without_bom;

/// The most bytes in a signature, a bundle or a signed statement.
pub(super) const MAX_BYTES: usize = 1 << 20;
/// What is added to a file's name for that of its signature, in the order in which they are tried.
pub(super) const ENDINGS: [&str; 3] = [".sigstore.json", ".bundle", ".sig"];
/// The annotation that holds the signature on a layer of a `.sig` image.
pub(super) const SIGNATURE_ANNOTATION: &str = "dev.cosignproject.cosign/signature";
/// How the media type of a bundle starts.
pub(super) const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";

const STATEMENT_TYPE: &str = "application/vnd.in-toto+json";
/// Any other predicate is an attestation, such as a scan's result, and vouches for nothing.
const SIGNATURE_PREDICATE: &str = "https://sigstore.dev/cosign/sign/v1";

/// Whether `stored`, which `cosign sign-blob` wrote, is `signer`'s signature on `file`.
pub(super) fn signs_file(signer: &Signer, stored: &[u8], file: &[u8]) -> bool {
    let text = String::from_utf8_lossy(stored);
    let text = without_bom(&text).trim();
    let bundle: Value = serde_json::from_str(text).unwrap_or_default();
    let in_bundle =
        bundle["messageSignature"]["signature"].as_str().or(bundle["base64Signature"].as_str());
    signer.has_signed(file, in_bundle.unwrap_or(text))
}

/// Whether `bundle`, which cosign 3 attached to an artifact, is `signer`'s on the manifest `digest`.
pub(super) fn bundle_signs(signer: &Signer, bundle: &[u8], digest: &str) -> bool {
    let envelope = &json(bundle)["dsseEnvelope"];
    let Some(Ok(payload)) = envelope["payload"].as_str().map(|it| STANDARD.decode(it)) else {
        return false;
    };
    let head = format!("DSSEv1 {} {STATEMENT_TYPE} {} ", STATEMENT_TYPE.len(), payload.len());
    let (message, statement) = ([head.as_bytes(), &payload].concat(), json(&payload));
    let is_subject = |it: &Value| {
        it["digest"]["sha256"].as_str().is_some_and(|hex| digest == format!("sha256:{hex}"))
    };
    items(&envelope["signatures"])
        .filter_map(|it| it["sig"].as_str())
        .any(|it| signer.has_signed(&message, it))
        && statement["predicateType"] == SIGNATURE_PREDICATE
        && items(&statement["subject"]).any(is_subject)
}

/// Whether `payload` and `signature`, which cosign 2 pushed, are `signer`'s on the manifest `digest`.
pub(super) fn payload_signs(
    signer: &Signer,
    payload: &[u8],
    signature: &str,
    digest: &str,
) -> bool {
    let critical = &json(payload)["critical"];
    signer.has_signed(payload, signature)
        && critical["type"] == "cosign container image signature"
        && critical["image"]["docker-manifest-digest"] == digest
}

fn json(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_default()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
