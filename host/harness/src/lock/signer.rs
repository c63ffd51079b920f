//! A public key, as cosign writes it.

use std::fmt;
use std::path::Path;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
use rustls::pki_types::SubjectPublicKeyInfoDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::disk;
use crate::error::usage;
use crate::text::without_bom;

const MAX_FILE_BYTES: u64 = 64 << 10;
/// How the DER of every ECDSA P-256 key starts. Its point follows.
const P256: &[u8] = b"\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00";
const POINT_BYTES: usize = 65;

/// Who signs a plugin. It is stored as DER in base64, and shown as the SHA-256 of that DER.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Signer {
    der: Vec<u8>,
}

impl Signer {
    /// Reads a PEM file such as `cosign.pub`.
    pub fn read(path: &Path) -> Result<Self> {
        let refuse =
            |why: &dyn fmt::Display| usage(format!("cannot use the key {}: {why}", path.display()));
        let text = disk::read_text(path, MAX_FILE_BYTES).map_err(|cause| refuse(&cause))?;
        let der = SubjectPublicKeyInfoDer::from_pem_slice(without_bom(&text).as_bytes());
        let der = der
            .map_err(|_| refuse(&"it holds no PUBLIC KEY in PEM; pass the author's cosign.pub"))?;
        Self::from_der(der.to_vec()).map_err(|why| refuse(&why))
    }

    fn from_der(der: Vec<u8>) -> Result<Self, &'static str> {
        let is_p256 = der.strip_prefix(P256).is_some_and(|point| point.len() == POINT_BYTES);
        is_p256
            .then_some(Self { der })
            .ok_or("only ECDSA P-256 keys are supported, as `cosign generate-key-pair` makes")
    }

    /// Whether `signature`, in base64, is this key's on `message`.
    pub(crate) fn has_signed(&self, message: &[u8], signature: &str) -> bool {
        let key = UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, &self.der[P256.len()..]);
        STANDARD.decode(signature).is_ok_and(|signature| key.verify(message, &signature).is_ok())
    }
}

impl fmt::Display for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the key sha256:{}", hex::encode(Sha256::digest(&self.der)))
    }
}

impl TryFrom<String> for Signer {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::from_der(STANDARD.decode(text).map_err(|_| "a signer is not base64")?)
    }
}

impl From<Signer> for String {
    fn from(signer: Signer) -> Self {
        STANDARD.encode(signer.der)
    }
}
