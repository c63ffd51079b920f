//! `plugin add` from a real OCI registry on loopback.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use oci_client::Client;
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::secrets::RegistryAuth;

use super::{assert_nothing_added, sha256};
use crate::support::{Workspace, guest};

/// Debian's `docker-registry`, stopped when this is dropped.
struct Registry {
    process: Child,
    address: String,
    folder: Workspace,
}

impl Registry {
    fn start() -> Self {
        let folder = Workspace::new();
        let storage = format!("{{ filesystem: {{ rootdirectory: {:?} }} }}", folder.path("store"));
        folder.write(
            "registry.yaml",
            format!("version: 0.1\nstorage: {storage}\nhttp: {{ addr: '127.0.0.1:0' }}"),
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
    async fn push(&self, name: &str, layers: &[(&str, &[u8])]) -> String {
        drop(paddock_sandbox::net::client_builder());
        let client =
            Client::new(ClientConfig { protocol: ClientProtocol::Http, ..Default::default() });
        let layer =
            |&(kind, bytes): &(&str, &[u8])| ImageLayer::new(bytes.to_vec(), kind.to_owned(), None);
        let layers: Vec<_> = layers.iter().map(layer).collect();
        let config =
            Config::new(b"{}".to_vec(), "application/vnd.wasm.config.v0+json".to_owned(), None);
        let reference = format!("{}/team/{name}:1.0", self.address);
        client
            .push(&reference.parse().unwrap(), &layers, config, &RegistryAuth::Anonymous, None)
            .await
            .unwrap();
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
