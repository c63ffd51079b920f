//! One registry, with whatever credentials Docker has for it.

use anyhow::{Context, Result, anyhow, ensure};
use docker_credential::{CredentialRetrievalError, DockerCredential, get_credential};
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{
    IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE,
    OCI_IMAGE_MEDIA_TYPE, OciManifest,
};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use sha2::{Digest, Sha256};
use url::Url;

use crate::http::is_loopback;
use crate::install::transfer::{TIMEOUT, gather};

const MANIFEST_TYPES: [&str; 4] = [
    OCI_IMAGE_MEDIA_TYPE,
    OCI_IMAGE_INDEX_MEDIA_TYPE,
    IMAGE_MANIFEST_MEDIA_TYPE,
    IMAGE_MANIFEST_LIST_MEDIA_TYPE,
];
/// The name under which `docker login` keeps the credentials for Docker Hub.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";

pub(super) struct Registry {
    pub client: Client,
    /// The credentials, or why there are none.
    auth: Result<RegistryAuth, String>,
}

impl Registry {
    pub(super) async fn of(image: &Reference) -> Result<Self> {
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
        let server = if image.registry() == "docker.io" { DOCKER_HUB } else { registry }.to_owned();
        Ok(Self { client, auth: tokio::task::spawn_blocking(move || credentials(&server)).await? })
    }

    /// A manifest and its digest, which is worked out here and not taken from the registry.
    pub(super) async fn manifest(&self, image: &Reference) -> Result<(OciManifest, String)> {
        let auth = self.auth.as_ref().unwrap_or(&RegistryAuth::Anonymous);
        let pulled = self.client.pull_manifest_raw(image, auth, &MANIFEST_TYPES).await;
        let (bytes, _) = pulled.map_err(|error| self.explain(image, error))?;
        let digest = sha256(&bytes);
        ensure!(
            image.digest().is_none_or(|it| it == digest),
            "a manifest does not match its digest"
        );
        Ok((serde_json::from_slice(&bytes).context("a manifest cannot be read")?, digest))
    }

    /// By digest alone: a descriptor's `urls` would let the manifest send us to any host.
    pub(super) async fn blob(
        &self,
        image: &Reference,
        digest: &str,
        limit: usize,
    ) -> Result<Vec<u8>> {
        let blob = self.client.pull_blob_stream(image, digest).await?;
        gather(blob.content_length, blob.stream, limit).await
    }

    fn explain(&self, image: &Reference, error: OciDistributionError) -> anyhow::Error {
        use OciDistributionError::{AuthenticationFailure, UnauthorizedError};
        if !matches!(error, UnauthorizedError { .. } | AuthenticationFailure(_)) {
            return error.into();
        }
        let cause =
            self.auth.as_ref().map_or_else(String::as_str, |_| "it refuses Docker's credentials");
        anyhow!("the registry wants a login, and {cause}; run `docker login {}`", image.registry())
    }
}

fn sha256(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

/// What a helper prints is left out of the error, since it may hold a password.
fn credentials(server: &str) -> Result<RegistryAuth, String> {
    use CredentialRetrievalError::{
        ConfigNotFound, ConfigReadError, HelperFailure, NoCredentialConfigured,
    };
    match get_credential(server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(RegistryAuth::Basic(user, password)),
        Ok(DockerCredential::IdentityToken(_)) => {
            Err("Docker has only an identity token for it, where a password or an access token is needed".into())
        }
        Err(ConfigNotFound | NoCredentialConfigured) => Err("Docker has none for it".into()),
        Err(ConfigReadError) => Err("Docker's config.json is missing or is not valid".into()),
        Err(HelperFailure { helper, .. }) => Err(format!("Docker's helper `{helper}` gave none")),
        Err(error) => Err(format!("Docker's credentials cannot be read ({error})")),
    }
}
