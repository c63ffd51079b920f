//! One suite for both back ends, and what is particular to each.

mod call_cap;
mod cluster;
mod commands;
mod damage;
mod postgres_only;
mod queue;
mod sqlite_only;
mod workers;

use self::cluster::Cluster;
use crate::runs::with_server;
use crate::service::{Puppet, SHOP};
use crate::site::Site;
use crate::support::Workspace;

/// A workspace on some store, with a model, and a site that the probe may send anything to.
struct Stage {
    workspace: Workspace,
    model: Puppet,
    site: Site,
    cluster: Option<Cluster>,
}

impl Stage {
    fn new(cluster: Option<Cluster>) -> Self {
        let model = Puppet::start();
        let latch = model.latch.clone();
        let site = Site::with(move |visit, _| {
            match &*visit.line {
                "POST /held" => latch.wait(),
                "POST /silent" => return None,
                _ => {}
            }
            Some((200, "ok".into()))
        });
        let probe = format!("plugins: {{ probe: {{ http: [{}], state: true }}, ", site.grant());
        let store = cluster.iter().map(|it| format!("store: {}?lease_seconds=3\n", it.url()));
        let rules = "rules: [{ action: http, then: allow }]\n";
        let config = SHOP.replace("plugins: { ", &probe) + rules + &String::from_iter(store);
        let workspace = with_server(&model.server, &config).orders().guest("probe");
        Self { workspace: workspace.file("notes/a.md", "old\n"), model, site, cluster }
    }

    /// Adds to the config.
    fn set(&self, yaml: &str) {
        self.workspace.write("paddock.yaml", self.workspace.read("paddock.yaml") + yaml + "\n");
    }

    /// Replaces a part of the config.
    fn edit(&self, old: &str, new: &str) {
        self.workspace.write("paddock.yaml", self.workspace.read("paddock.yaml").replace(old, new));
    }

    /// Runs a statement on the store, as another program would.
    #[track_caller]
    fn sql(&self, sql: &str) {
        match &self.cluster {
            Some(cluster) => drop(cluster.sql(sql).succeeds()),
            None => sqlite_only::connect(&self.workspace).execute_batch(sql).unwrap(),
        }
    }
}

/// Makes two tests of each function of a [`Stage`].
macro_rules! on_both {
    ($($name:ident,)*) => {
        mod sqlite {
            $(#[test]
            fn $name() {
                super::$name(&$crate::stores::Stage::new(None));
            })*
        }

        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL"]
            fn $name() {
                let stage = $crate::stores::Stage::new(Some($crate::stores::Cluster::start()));
                super::$name(&stage);
                assert!(!stage.workspace.has(".paddock/store.db"));
            })*
        }
    };
}
use on_both;
