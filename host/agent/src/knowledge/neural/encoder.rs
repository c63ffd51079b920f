//! BERT's layers, for one text at a time.

use candle_core::{D, Module, Result, Tensor};
use candle_nn::ops::softmax_last_dim;
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear};
use serde::Deserialize;

/// What is needed of a model's `config.json`.
#[derive(Deserialize)]
pub(super) struct Config {
    vocab_size: usize,
    type_vocab_size: usize,
    pub hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    pub max_position_embeddings: usize,
    layer_norm_eps: f64,
    hidden_act: Activation,
    #[serde(default)]
    position_embedding_type: Positions,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Activation {
    Gelu,
    GeluApproximate,
    Relu,
}

/// Any other kind is refused as the config is read.
#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Positions {
    #[default]
    Absolute,
}

pub(super) struct Encoder {
    words: Embedding,
    types: Embedding,
    positions: Embedding,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    after_attention: Output,
    widen: Linear,
    activation: Activation,
    after_widening: Output,
}

/// What ends each half of a layer: a projection, added to the half's input and normalised.
struct Output {
    dense: Linear,
    norm: LayerNorm,
}

impl Encoder {
    pub(super) fn load(weights: &VarBuilder<'_>, config: &Config) -> Result<Self> {
        // A cross-encoder keeps them below its head.
        let is_bare = weights.contains_tensor("embeddings.word_embeddings.weight");
        let weights = if is_bare { weights.clone() } else { weights.pp("bert") };
        let (width, tables) = (config.hidden_size, weights.pp("embeddings"));
        let Positions::Absolute = config.position_embedding_type;
        let layer = |number| Layer::load(&weights.pp("encoder.layer").pp(number), config);
        Ok(Self {
            words: embedding(config.vocab_size, width, tables.pp("word_embeddings"))?,
            types: embedding(config.type_vocab_size, width, tables.pp("token_type_embeddings"))?,
            positions: embedding(
                config.max_position_embeddings,
                width,
                tables.pp("position_embeddings"),
            )?,
            norm: layer_norm(width, config.layer_norm_eps, tables.pp("LayerNorm"))?,
            layers: (0..config.num_hidden_layers).map(layer).collect::<Result<_>>()?,
        })
    }

    /// One row for each of `ids`. `types` says to which text of a pair each belongs.
    pub(super) fn states(&self, ids: &[u32], types: &[u32]) -> Result<Tensor> {
        let rows = |table: &Embedding, ids: &[u32]| {
            table.forward(&Tensor::new(ids, table.embeddings().device())?)
        };
        let positions = self.positions.embeddings().narrow(0, 0, ids.len())?;
        let sum = ((rows(&self.words, ids)? + rows(&self.types, types)?)? + positions)?;
        self.layers
            .iter()
            .try_fold(self.norm.forward(&sum)?, |states, layer| layer.forward(&states))
    }
}

impl Layer {
    fn load(weights: &VarBuilder<'_>, config: &Config) -> Result<Self> {
        let (width, wide) = (config.hidden_size, config.intermediate_size);
        let square = |name: &str| linear(width, width, weights.pp("attention.self").pp(name));
        let output = |from: usize, weights: VarBuilder<'_>| -> Result<Output> {
            let norm = layer_norm(width, config.layer_norm_eps, weights.pp("LayerNorm"))?;
            Ok(Output { dense: linear(from, width, weights.pp("dense"))?, norm })
        };
        Ok(Self {
            heads: config.num_attention_heads,
            query: square("query")?,
            key: square("key")?,
            value: square("value")?,
            after_attention: output(width, weights.pp("attention.output"))?,
            widen: linear(width, wide, weights.pp("intermediate.dense"))?,
            activation: config.hidden_act,
            after_widening: output(wide, weights.pp("output"))?,
        })
    }

    fn forward(&self, states: &Tensor) -> Result<Tensor> {
        let attended = self.after_attention.forward(&self.attend(states)?, states)?;
        let wide = self.widen.forward(&attended)?;
        let activated = match self.activation {
            Activation::Gelu => wide.gelu_erf(),
            Activation::GeluApproximate => wide.gelu(),
            Activation::Relu => wide.relu(),
        };
        self.after_widening.forward(&activated?, &attended)
    }

    fn attend(&self, states: &Tensor) -> Result<Tensor> {
        let (tokens, width) = states.dims2()?;
        let by_head = |projection: &Linear| {
            let rows =
                projection.forward(states)?.reshape((tokens, self.heads, width / self.heads))?;
            rows.transpose(0, 1)?.contiguous()
        };
        let (queries, keys) = (by_head(&self.query)?, by_head(&self.key)?);
        let scores = (queries.matmul(&keys.t()?)? / (keys.dim(D::Minus1)? as f64).sqrt())?;
        let mixed = softmax_last_dim(&scores)?.matmul(&by_head(&self.value)?)?;
        mixed.transpose(0, 1)?.reshape((tokens, width))
    }
}

impl Output {
    fn forward(&self, inner: &Tensor, input: &Tensor) -> Result<Tensor> {
        self.norm.forward(&(self.dense.forward(inner)? + input)?)
    }
}
