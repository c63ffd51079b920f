//! BERT on candle, in the layout that sentence-transformers saves.

use std::path::Path;
use std::{fmt, fs};

use candle_core::{DType, Device, IndexOp, Module, Tensor};
use candle_nn::{Linear, VarBuilder, linear};
use serde_json::Value;
use tokenizers::{EncodeInput, Tokenizer, TruncationParams};

use super::encoder::{Config, Encoder};

pub(super) const CONFIG: &str = "config.json";
pub(super) const POOLING: &str = "1_Pooling/config.json";
pub(super) const TOKENIZER: &str = "tokenizer.json";
pub(super) const WEIGHTS: &str = "model.safetensors";

/// Time grows with the square of the length.
const MAX_TOKENS: usize = 512;
const MIN_TOKENS: usize = 8;

pub(super) type Fault = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Bert {
    encoder: Encoder,
    tokenizer: Tokenizer,
    /// Whether the first token stands for the text, in place of the mean of all.
    pools_first: bool,
    /// A cross-encoder's pooler and classifier.
    head: Option<(Linear, Linear)>,
}

impl Bert {
    pub(super) fn load(folder: &Path) -> Result<Self, Fault> {
        let read = |file: &str| {
            let path = folder.join(file);
            fs::read(&path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))
        };
        let config = parse_config(&read(CONFIG)?)?;
        let mut tokenizer = Tokenizer::from_bytes(read(TOKENIZER)?)?;
        let max_length = config.max_position_embeddings.clamp(MIN_TOKENS, MAX_TOKENS);
        let truncation = TruncationParams { max_length, ..TruncationParams::default() };
        tokenizer.with_padding(None).with_truncation(Some(truncation))?;
        let pooling = read(POOLING).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let pools_first = pooling.is_some_and(|it: Value| it["pooling_mode_cls_token"] == true);

        let weights =
            VarBuilder::from_buffered_safetensors(read(WEIGHTS)?, DType::F32, &Device::Cpu)?;
        let width = config.hidden_size;
        let classifier = linear(width, 1, weights.pp("classifier")).ok();
        let head = linear(width, width, weights.pp("bert.pooler.dense")).ok().zip(classifier);
        Ok(Self { encoder: Encoder::load(&weights, &config)?, tokenizer, pools_first, head })
    }

    pub(super) fn embed(&self, text: &str) -> Result<Vec<f32>, Fault> {
        let states = self.states(text.into())?;
        Ok(if self.pools_first { states.i(0)? } else { states.mean(0)? }.to_vec1()?)
    }

    /// The logit of `text` being an answer to `query`.
    pub(super) fn judge(&self, query: &str, text: &str) -> Result<f32, Fault> {
        let (pooler, classifier) = self.head.as_ref().ok_or("it is not a cross-encoder")?;
        let first = self.states((query, text).into())?.i(..1)?;
        Ok(classifier.forward(&pooler.forward(&first)?.tanh()?)?.i((0, 0))?.to_scalar()?)
    }

    /// One row for each token. Texts go one at a time, as padding a batch gains nothing on a CPU.
    fn states(&self, input: EncodeInput<'_>) -> Result<Tensor, Fault> {
        let tokens = self.tokenizer.encode(input, true)?;
        Ok(self.encoder.states(tokens.get_ids(), tokens.get_type_ids())?)
    }
}

fn parse_config(json: &[u8]) -> Result<Config, Fault> {
    let invalid = |cause| format!("its {CONFIG} is not valid: {cause}");
    let config: Value = serde_json::from_slice(json).map_err(invalid)?;
    match &config["model_type"] {
        kind if kind != "bert" => Err(format!("only BERT models run locally, and it is {kind}"))?,
        _ if config["num_attention_heads"] == 0 => Err("it has no attention heads")?,
        _ => Ok(serde_json::from_value(config).map_err(invalid)?),
    }
}

impl fmt::Debug for Bert {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bert").finish_non_exhaustive()
    }
}
