//! `plugin add` from a real OCI registry on loopback.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use oci_client::Client;
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::manifest::{OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE};
use oci_client::secrets::RegistryAuth;
use serde_json::{Value, json};

use super::{assert_nothing_added, sha256};
use crate::support::{Workspace, guest};

const USERS: &str = "ann:$2y$05$UW22LHM9XdQhBc8vYJOqnerm0XUF5iTWuxTReoGrIXsLB0TDxzfR.";

fn client() -> Client {
    drop(paddock_sandbox::net::client_builder());
    Client::new(ClientConfig { protocol: ClientProtocol::Http, ..Default::default() })
}

/// Debian's `docker-registry`, stopped when this is dropped.
pub(super) struct Registry {
    process: Child,
    address: String,
    folder: Workspace,
}

impl Registry {
    pub(super) fn start() -> Self {
        Self::serve(Workspace::new(), "")
    }

    /// The same content, for the user `ann` with the password `hunter2`.
    fn private(self) -> Self {
        let folder = Workspace::new().file("users", USERS);
        fs::rename(self.folder.path("store"), folder.path("store")).unwrap();
        let auth =
            format!("auth: {{ htpasswd: {{ realm: test, path: {:?} }} }}", folder.path("users"));
        Self::serve(folder, &auth)
    }

    fn serve(folder: Workspace, more: &str) -> Self {
        let storage = format!("{{ filesystem: {{ rootdirectory: {:?} }} }}", folder.path("store"));
        folder.write(
            "registry.yaml",
            format!("version: 0.1\nstorage: {storage}\nhttp: {{ addr: '127.0.0.1:0' }}\n{more}"),
        );
        let mut command = Command::new("docker-registry");
        command
            .arg("serve")
            .arg(folder.path("registry.yaml"))
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        let process = command.spawn().expect("install it with `apt-get install docker-registry`");
        let mut registry = Self { process, address: String::new(), folder };

        let mut log =
            BufReader::new(registry.process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address =
            |line: String| Some(line.split_once("listening on ")?.1.split('"').next()?.to_owned());
        registry.address = log.find_map(address).expect("the registry did not start");
        std::thread::spawn(move || log.for_each(drop));
        registry
    }

    /// Pushes an artifact with these layers, and returns its reference.
    pub(super) async fn push(&self, name: &str, layers: &[(&str, &[u8])]) -> String {
        let layer =
            |&(kind, bytes): &(&str, &[u8])| ImageLayer::new(bytes.to_vec(), kind.to_owned(), None);
        let layers: Vec<_> = layers.iter().map(layer).collect();
        let config =
            Config::new(b"{}".to_vec(), "application/vnd.wasm.config.v0+json".to_owned(), None);
        let reference = format!("{}/team/{name}:1.0", self.address);
        client()
            .push(&reference.parse().unwrap(), &layers, config, &RegistryAuth::Anonymous, None)
            .await
            .unwrap();
        reference
    }

    async fn manifest(&self, image: &str) -> Vec<u8> {
        let (image, types) =
            (image.parse().unwrap(), [OCI_IMAGE_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE]);
        client().pull_manifest_raw(&image, &RegistryAuth::Anonymous, &types).await.unwrap().0.into()
    }

    async fn put_manifest(&self, image: &str, bytes: Vec<u8>) {
        let manifest: Value = serde_json::from_slice(&bytes).unwrap();
        let (image, kind) =
            (image.parse().unwrap(), manifest["mediaType"].as_str().unwrap().parse().unwrap());
        client().push_manifest_raw(&image, bytes, kind).await.unwrap();
    }

    pub(super) async fn digest(&self, image: &str) -> String {
        sha256(&self.manifest(image).await)
    }

    /// Copies a tag in the repository of `image`.
    pub(super) async fn retag(&self, image: &str, from: &str, to: &str) {
        let [from, to] = [from, to].map(|tag| image.replace(":1.0", &format!(":{tag}")));
        self.put_manifest(&to, self.manifest(&from).await).await;
    }

    /// Pushes an index that has `image` for each of `platforms`, and returns its reference.
    pub(super) async fn push_index(&self, image: &str, platforms: &[&str]) -> String {
        let manifest = self.manifest(image).await;
        let entries = platforms.iter().map(|platform| {
            let (os, architecture) = platform.split_once('/').unwrap();
            let platform = json!({ "os": os, "architecture": architecture });
            json!({ "mediaType": OCI_IMAGE_MEDIA_TYPE, "digest": sha256(&manifest), "size": manifest.len(), "platform": platform })
        });
        let index = json!({ "schemaVersion": 2, "mediaType": OCI_IMAGE_INDEX_MEDIA_TYPE, "manifests": Vec::from_iter(entries) });
        let reference = image.replace(":1.0", ":index");
        self.put_manifest(&reference, index.to_string().into()).await;
        reference
    }

    fn stored(&self, blob: &[u8]) -> PathBuf {
        let hex = sha256(blob).replace("sha256:", "");
        self.folder.path(&format!("store/docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]))
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[tokio::test]
#[ignore = "needs docker-registry"]
async fn a_plugin_is_pulled_from_a_registry() {
    let (registry, wasm) = (Registry::start(), guest("greeter"));
    let image =
        registry.push("hello", &[("text/markdown", b"# Hello"), ("application/wasm", &wasm)]).await;
    for source in [format!("oci://{image}"), image] {
        let workspace = Workspace::new().config("");
        workspace.run(["plugin", "add", &source, "--digest", &sha256(&wasm)]).succeeds();
        assert_eq!(fs::read(workspace.path("plugins/hello.wasm")).unwrap(), wasm);
        assert_eq!(workspace.tools(), ["greet"]);
    }
}

#[tokio::test]
#[ignore = "needs docker-registry"]
async fn a_bad_pull_from_a_registry_changes_nothing() {
    let (registry, workspace) = (Registry::start(), Workspace::new());
    let refused = |image: &str, words: &str| {
        workspace.run(["plugin", "add", image]).exits(1).stderr_has(words);
        assert_nothing_added(&workspace);
    };
    let (old, new) = (guest("greeter"), guest("greeter_v2"));
    refused(
        &registry.push("two", &[("application/wasm", &old), ("application/wasm", &new)]).await,
        "2 Wasm layers",
    );
    refused(&registry.push("text", &[("text/plain", b"hello")]).await, "not WebAssembly");

    let image = registry.push("hello", &[("application/wasm", &old)]).await;
    refused(&image.replace(":1.0", ":2.0"), "manifest unknown");
    fs::write(registry.stored(&old), &new).unwrap();
    refused(&image, "digest");
}

#[tokio::test]
#[ignore = "needs docker-registry"]
async fn an_index_resolves_to_its_one_entry_for_wasm() {
    let (registry, workspace) = (Registry::start(), Workspace::new().config(""));
    let image = registry.push("hello", &[("application/wasm", &guest("greeter"))]).await;
    let add = async |platforms| {
        workspace.run(["plugin", "add", &registry.push_index(&image, platforms).await])
    };
    add(&["linux/amd64", "unknown/unknown"]).await.exits(1).stderr_has("no entry for Wasm");
    add(&["wasi/wasm", "wasip1/wasm"]).await.exits(1).stderr_has("NAME@DIGEST");
    assert_nothing_added(&workspace);
    add(&["linux/amd64", "wasip1/wasm", "wasip2/wasm", "unknown/unknown"]).await.succeeds();
    assert_eq!(workspace.tools(), ["greet"]);
}

#[tokio::test]
#[ignore = "needs docker-registry"]
async fn a_private_registry_takes_dockers_credentials_from_its_file_or_a_helper() {
    let registry = Registry::start();
    registry.push("hello", &[("application/wasm", &guest("greeter"))]).await;
    let (registry, workspace) = (registry.private(), Workspace::new().config(""));
    let (address, folder) = (&registry.address, workspace.path("docker"));
    let workspace = workspace.env("DOCKER_CONFIG", &folder).env("PATH", &folder);
    let add = |config: Value| {
        workspace.write("docker/config.json", config.to_string());
        workspace.run(["plugin", "add", &format!("{address}/team/hello:1.0")])
    };
    add(json!({})).exits(1).stderr_has(&format!("docker login {address}"));
    let wrong = json!({ "auths": { address: { "username": "ann", "password": "swordfish" } } });
    add(wrong).exits(1).stderr_has("refuses Docker's credentials").never_says("swordfish");
    assert_nothing_added(&workspace);
    add(json!({ "auths": { address: { "auth": "YW5uOmh1bnRlcjI=" } } })).succeeds();

    let helper = "#!/bin/sh\nread -r _; echo '{\"Username\": \"ann\", \"Secret\": \"hunter2\"}'";
    workspace.write("docker/docker-credential-test", helper);
    fs::set_permissions(folder.join("docker-credential-test"), fs::Permissions::from_mode(0o755))
        .unwrap();
    add(json!({ "credsStore": "test" })).succeeds();
    assert!(!workspace.read("paddock.lock").contains("hunter2"));
}
