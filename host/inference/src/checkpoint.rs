//! A model as Hugging Face publishes it: a folder of JSON files and safetensors.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use safetensors::tensor::{Metadata, TensorInfo};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Context, Result, require};
use crate::transformer::{LAYERS_PER_UNROTATED, SMOLLM3, check_architecture};

/// The file that says what kind of model it is.
pub const CONFIG: &str = "config.json";
/// The file that holds the tokenizer.
pub const TOKENIZER: &str = "tokenizer.json";
/// The small files that a checkpoint may have besides those two.
pub const OPTIONAL_FILES: [&str; 3] = [INDEX, TEMPLATE, TOKENIZER_CONFIG];

const INDEX: &str = "model.safetensors.index.json";
const TEMPLATE: &str = "chat_template.jinja";
const TOKENIZER_CONFIG: &str = "tokenizer_config.json";
/// Of a JSON file, a template, or the header of a safetensors file.
const MAX_TEXT_BYTES: u64 = 100 << 20;

/// What is used of `config.json`.
#[derive(Deserialize)]
pub(crate) struct Config {
    pub(crate) model_type: String,
    pub(crate) hidden_size: u32,
    pub(crate) intermediate_size: u32,
    pub(crate) num_hidden_layers: u32,
    pub(crate) num_attention_heads: u32,
    pub(crate) num_key_value_heads: Option<u32>,
    pub(crate) max_position_embeddings: u32,
    pub(crate) rms_norm_eps: f32,
    rope_theta: Option<f32>,
    /// Newer files keep `rope_theta` and the kind of scaling here.
    #[serde(default)]
    rope_parameters: Value,
    #[serde(default)]
    rope_scaling: Value,
    /// For each layer of SmolLM3, 1 if it has positions.
    #[serde(default)]
    no_rope_layers: Vec<u8>,
    pub(crate) bos_token_id: Option<u32>,
    /// One id, or a list.
    #[serde(default)]
    pub(crate) eos_token_id: Value,
}

impl Config {
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let json: Value = read_json(folder, CONFIG)?;
        check_architecture(json["model_type"].as_str().unwrap_or_default())?;
        let config = Self::deserialize(json).about(CONFIG)?;
        let scaling = config.rope_parameters["rope_type"].as_str().unwrap_or("default");
        let unscaled = config.rope_scaling.is_null() && scaling == "default";
        require(unscaled, || "it needs RoPE scaling, which is not supported".to_owned())?;
        let mut layers = (1usize..).zip(&config.no_rope_layers);
        let usual =
            layers.all(|(at, rope)| (*rope == 0) == at.is_multiple_of(LAYERS_PER_UNROTATED));
        require(config.model_type != SMOLLM3 || usual, || {
            "its `no_rope_layers` are not those of SmolLM3".to_owned()
        })?;
        Ok(config)
    }

    pub(crate) fn rope_theta(&self) -> f32 {
        let nested = self.rope_parameters["rope_theta"].as_f64().map(|theta| theta as f32);
        self.rope_theta.or(nested).unwrap_or(10_000.0)
    }
}

/// Fails unless the [`CONFIG`] in `folder` describes a model that can be run.
pub fn check_config(folder: &Path) -> Result<()> {
    Config::read(folder).map(drop)
}

/// The names of the files that hold the weights, going by the small files in `folder`. They are
/// plain names, safe in a path and in a URL.
pub fn weight_files(folder: &Path) -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }

    if !folder.join(INDEX).exists() {
        return Ok(vec!["model.safetensors".to_owned()]);
    }
    let names: BTreeSet<_> = read_json::<Index>(folder, INDEX)?.weight_map.into_values().collect();
    for name in &names {
        let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        require(plain && name.ends_with(".safetensors"), || {
            format!("{INDEX} names {name:.80?}, which is no safetensors file beside it")
        })?;
    }
    Ok(names.into_iter().collect())
}

/// The chat template, and the text of the token that ends a turn.
pub(crate) fn chat_format(folder: &Path) -> Result<(Option<String>, Option<String>)> {
    let has = |name: &str| folder.join(name).exists();
    let config: Value =
        if has(TOKENIZER_CONFIG) { read_json(folder, TOKENIZER_CONFIG)? } else { Value::Null };
    let text = |value: &Value| value.as_str().or(value["content"].as_str()).map(str::to_owned);
    let own = has(TEMPLATE).then(|| read_text(folder, TEMPLATE)).transpose()?;
    Ok((own.or_else(|| text(&config["chat_template"])), text(&config["eos_token"])))
}

pub(crate) fn read_text(folder: &Path, name: &str) -> Result<String> {
    let file = File::open(folder.join(name)).about(name)?;
    let size = file.metadata().about(name)?.len();
    require(size <= MAX_TEXT_BYTES, || format!("{name} is over {} MiB", MAX_TEXT_BYTES >> 20))?;
    let text = std::io::read_to_string(file).about(name)?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn read_json<T: DeserializeOwned>(folder: &Path, name: &str) -> Result<T> {
    serde_json::from_str(&read_text(folder, name)?).about(name)
}

/// A tensor in a safetensors file.
pub(crate) struct Weight {
    pub(crate) name: String,
    pub(crate) info: TensorInfo,
    path: PathBuf,
    /// Where the file's data starts.
    base: u64,
}

impl Weight {
    /// Every tensor of the checkpoint in `folder`.
    pub(crate) fn all(folder: &Path) -> Result<Vec<Self>> {
        let mut weights = Vec::new();
        for file in weight_files(folder)? {
            let path = folder.join(&file);
            let (base, header) = read_header(&path).about(&file)?;
            weights.extend(header.tensors().into_iter().map(|(name, info)| Self {
                name,
                info: info.clone(),
                path: path.clone(),
                base,
            }));
        }
        weights.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(weights)
    }

    pub(crate) fn bytes(&self) -> usize {
        self.info.data_offsets.1 - self.info.data_offsets.0
    }

    pub(crate) fn read(&self) -> candle_core::Result<Tensor> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.base + self.info.data_offsets.0 as u64))?;
        let mut bytes = vec![0; self.bytes()];
        file.read_exact(&mut bytes)?;
        let dtype = DType::try_from(self.info.dtype)?;
        Tensor::from_raw_buffer(&bytes, dtype, &self.info.shape, &Device::Cpu)
    }
}

/// The length of a file's header, and the header. The data is not read: it can be gigabytes.
fn read_header(path: &Path) -> std::io::Result<(u64, Metadata)> {
    let (mut file, mut length) = (File::open(path)?, [0; 8]);
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length).min(MAX_TEXT_BYTES);
    let header: Metadata = serde_json::from_reader(std::io::BufReader::new((&file).take(length)))?;
    if file.metadata()?.len().checked_sub(8 + length) != Some(header.data_len() as u64) {
        return Err(std::io::Error::other("its size is not the one in its header"));
    }
    Ok((8 + length, header))
}
