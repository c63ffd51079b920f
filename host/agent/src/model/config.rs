//! The `model:` section of the configuration.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::preset::{Preset, Provider};
use super::quirks::Quirks;

/// A model and how to reach it. What is left out comes from the preset, then the environment.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ModelConfig {
    /// The API that the server speaks.
    pub provider: Option<Provider>,
    /// A known server, which sets the URL, the key's variable and the quirks.
    pub preset: Option<Preset>,
    /// Such as `http://127.0.0.1:8080/v1`.
    pub base_url: Option<String>,
    /// The server's name for the model. With `preset: local`, a hub name, a folder or a GGUF file.
    pub model_name: Option<String>,
    /// The variable that holds the key. Empty for a remote server that needs none.
    pub api_key_env: Option<String>,
    /// The header that carries the key, such as `api-key`. In `authorization` it follows `Bearer`.
    pub api_key_header: Option<String>,
    /// More headers for every request. A value is a text, or `{ env: NAME }` for a secret.
    pub headers: BTreeMap<String, HeaderSource>,
    /// How tools are offered and called.
    pub tool_protocol: Option<ToolProtocol>,
    /// By default none for a hosted model, and 0.2 for one that you run.
    pub temperature: Option<f64>,
    /// The cap on each reply.
    pub max_tokens: Option<u32>,
    /// The tokens that the model can hold. By default the server is asked.
    pub context_window: Option<u32>,
    /// The longest silence from the server. A reply that keeps coming may take any time.
    pub idle_timeout_seconds: Option<f64>,
    /// How often a request is sent again after a passing fault.
    pub retries: Option<u32>,
    /// What tokens cost. By default, the published prices in US dollars, if they are known.
    pub prices: Option<Prices>,
    /// The replies that the `script` provider plays, relative to the workspace.
    pub script: Option<PathBuf>,
    /// Overrides for what the preset says of the server.
    pub quirks: Quirks,
    /// More fields for every request, such as `thinking`. A `null` removes a field.
    pub extra_body: Map<String, Value>,
    /// The models to turn to, in order, when this one fails.
    #[serde(deserialize_with = "one_or_many")]
    #[schemars(schema_with = "one_or_many_schema")]
    pub fallback: Vec<ModelConfig>,
}

impl ModelConfig {
    /// This model, then its fallbacks and theirs, in the order in which they are tried.
    pub fn flatten(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.fallback.iter().flat_map(Self::flatten)).collect()
    }
}

/// Where the value of a header comes from.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a text in quotes, or `{ env: NAME }`")]
#[non_exhaustive]
pub enum HeaderSource {
    /// The value itself.
    Text(String),
    /// An environment variable.
    Env {
        /// The variable's name.
        env: String,
    },
}

/// How tools are offered and called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ToolProtocol {
    /// Through the API's own fields.
    #[default]
    Native,
    /// As JSON in the text, for models and servers without tool calling.
    Text,
}

/// The price of a million tokens, in any one currency.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Prices {
    /// Of the prompt.
    pub input: f64,
    /// Of the reply.
    pub output: f64,
    /// Of the part of a prompt that is read from the cache. By default, `input`.
    pub cache_read: Option<f64>,
    /// Of the part of a prompt that is written to the cache. By default, `input`.
    pub cache_write: Option<f64>,
}

fn one_or_many_schema(generator: &mut SchemaGenerator) -> Schema {
    let model = generator.subschema_for::<ModelConfig>();
    json_schema!({ "anyOf": [model, { "type": "array", "items": model }] })
}

/// An untagged enum would lose the line and the name of a misspelt key.
fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<ModelConfig>, D::Error> {
    struct Models;

    impl<'de> Visitor<'de> for Models {
        type Value = Vec<ModelConfig>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a model such as `{ model_name: NAME }`, or a list of models")
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(Vec::new())
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
            Ok(vec![ModelConfig::deserialize(MapAccessDeserializer::new(map))?])
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }
    }

    deserializer.deserialize_any(Models)
}
