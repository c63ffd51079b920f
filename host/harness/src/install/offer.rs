//! The grants that would meet a plugin's wants.

use paddock_policy::{HttpGrant, Origin, PathPattern};
use paddock_sandbox::runtime::Want;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::config::{self, Document, EditError, PluginConfig};
use crate::text::inert_line;

/// What the operator may choose to add under `plugins.NAME`.
#[derive(Debug, Default, Serialize)]
pub struct Offer {
    /// Entries that can be written as they are.
    grants: Map<String, Value>,
    /// A line for each want that needs the operator's own choice, or cannot be met.
    pub by_hand: Vec<String>,
}

impl Offer {
    /// Covers those of `wants` that `granted` does not.
    pub fn new(wants: &[Want], granted: &PluginConfig) -> Self {
        let mut offer = Self::default();
        for want in wants.iter().filter(|want| !granted.meets(want)) {
            if let Err(why) = offer.add(want) {
                offer.by_hand.push(inert_line(&format!("{want}: {why}")).into_owned());
            }
        }
        offer
    }

    pub(super) fn add(&mut self, want: &Want) -> Result<(), String> {
        let text = want.to_string();
        if inert_line(&text) != text {
            return Err("not offered, because it holds hidden characters".to_owned());
        }
        let invalid = |error| format!("not offered, because {error}");
        match want {
            Want::Read(path) => self.push("read", path.parse::<PathPattern>().map_err(invalid)?),
            Want::Write(path) => self.push("write", path.parse::<PathPattern>().map_err(invalid)?),
            Want::Http(grant) => self.push("http", grant.parse::<HttpGrant>().map_err(invalid)?),
            Want::State => drop(self.grants.insert("state".to_owned(), true.into())),
            // A guessed variable could hand a token that exists to an origin of the plugin's choice.
            Want::Secret(origin) => {
                let origin = json!(origin.parse::<Origin>().map_err(invalid)?.to_string());
                let entry =
                    format!("{{ env: YOUR_VARIABLE, origin: {origin}, format: \"Bearer {{}}\" }}");
                return Err(format!("add `secrets: [{entry}]`"));
            }
            Want::Env(name) => return Err(format!("add `env: {{ {}: YOUR_VALUE }}`", json!(name))),
            _ => return Err("this version cannot grant that".to_owned()),
        }
        Ok(())
    }

    pub(super) fn push(&mut self, key: &str, item: impl ToString) {
        self.push_value(key, item.to_string().into());
    }

    pub(super) fn push_value(&mut self, key: &str, item: Value) {
        if let Value::Array(items) = self.grants.entry(key).or_insert_with(|| json!([]))
            && !items.contains(&item)
        {
            items.push(item);
        }
    }

    /// Whether there is nothing that a yes would add.
    pub fn is_empty(&self) -> bool {
        self.grants.is_empty()
    }

    /// The grants as YAML to paste.
    pub fn yaml(&self, plugin: &str) -> String {
        config::block(&json!({ "plugins": { plugin: self.grants } }), 0).trim_start().to_owned()
    }

    /// `document` with the grants in it.
    pub fn applied_to(&self, document: &Document, plugin: &str) -> Result<Document, EditError> {
        let mut edited = document.clone();
        edited.merge(&["plugins", plugin], &self.grants.clone().into())?;
        Ok(edited)
    }
}
