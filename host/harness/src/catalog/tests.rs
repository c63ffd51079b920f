//! What a long-lived catalog promises, which no single command can show.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::*;
use crate::workspace::ConfigPath;

struct Fixture {
    folder: TempDir,
    sandbox: Sandbox,
}

impl Fixture {
    fn new(config: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let options = crate::children::options(folder.path().join("cache")).unwrap();
        let fixture = Self { sandbox: Sandbox::new(options).unwrap(), folder };
        fixture.write("paddock.yaml", config);
        fixture.write("plugins/one.wasm", exporting("first"));
        fixture
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    async fn load(&self) -> Catalog {
        let workspace =
            Workspace::open(&ConfigPath::InFolder(self.folder.path().into()), Default::default())
                .unwrap();
        Catalog::load(Arc::new(workspace), &self.sandbox).await.unwrap()
    }
}

/// A component with one function.
fn exporting(name: &str) -> Vec<u8> {
    let component = format!(
        r#"(component
            (core module $m (func (export "f") (result i32) i32.const 1))
            (core instance $i (instantiate $m))
            (func (export "{name}") (result u32) (canon lift (core func $i "f"))))"#
    );
    wat::parse_str(component).unwrap()
}

#[tokio::test]
async fn a_catalog_goes_stale_with_its_config_lock_or_plugins_and_with_nothing_else() {
    let fixture = Fixture::new("");
    let changes: [&dyn Fn(&Path); 5] = [
        &|_| fixture.write("paddock.yaml", "project: other"),
        &|_| fixture.write("plugins/two.wasm", exporting("second")),
        &|_| fixture.write("plugins/two.wasm", exporting("changed-second")),
        &|root| fs::remove_file(root.join("plugins/two.wasm")).unwrap(),
        &|root| fs::remove_file(root.join("paddock.lock")).unwrap(),
    ];
    for change in changes {
        let catalog = fixture.load().await;
        fixture.write("plugins/README.md", "no plugin");
        assert!(!catalog.is_stale());
        change(fixture.folder.path());
        assert!(catalog.is_stale());
    }
}

#[tokio::test]
async fn only_the_bytes_that_were_hashed_ever_run() {
    let fixture = Fixture::new("");
    let (cached, uncached) = (fixture.load().await, fixture.load().await);
    fixture.write("plugins/one.wasm", exporting("swapped"));
    let code = cached.tools[0].plugin.code().await.unwrap();
    assert_eq!(code.manifest().tools[0].name, "first");

    for entry in fs::read_dir(fixture.folder.path().join("cache")).unwrap() {
        let path = entry.unwrap().path();
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
    }
    let error = uncached.tools[0].plugin.code().await.map(drop).unwrap_err();
    assert!(format!("{error:#}").contains("has changed"), "{error:#}");
    fixture.write("plugins/one.wasm", exporting("first"));
    assert!(uncached.tools[0].plugin.code().await.is_ok());
}

#[tokio::test]
async fn a_withheld_plugins_rules_stay_in_force_and_its_tools_say_why() {
    let fixture = Fixture::new("rules: [{ action: call, tool: first, then: deny }]");
    assert_eq!(fixture.load().await.unavailable("first"), None);
    fixture.write("plugins/one.wasm", exporting("swapped"));
    let catalog = fixture.load().await;
    assert_eq!(catalog.policy.rules[0].tool(), Some("first"));
    assert!(catalog.unavailable("first").unwrap().contains("plugin accept one"));
    assert_eq!(catalog.unavailable("never_was"), None);
}

#[test]
fn only_a_standard_plugin_is_trusted_by_default() {
    let trusted = |stated, standard| {
        crate::config::PluginConfig { trusted: stated, ..Default::default() }
            .grants(standard)
            .trusted
    };
    assert!(trusted(None, true) && trusted(Some(true), false));
    assert!(!trusted(None, false) && !trusted(Some(false), true));
}
