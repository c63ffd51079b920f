//! The Llama architecture, and SmolLM3, which leaves positions out of every fourth layer.

use std::sync::Arc;

use candle_core::quantized::QTensor;
use candle_core::{Device, Tensor};

use crate::attention::{LayerCache, WIDTH};
use crate::error::{Context, Error, Result, require};
use crate::gguf::{ARCHITECTURE, Gguf};
use crate::linear::Linear;
use crate::parallel;

pub(crate) const SMOLLM3: &str = "smollm3";
pub(crate) const LAYERS_PER_UNROTATED: usize = 4;
const EMBEDDINGS: &str = "token_embd.weight";
const OUTPUT: &str = "output.weight";
/// The largest of any count or length in a model's description.
const MAX_SIZE: usize = 1 << 24;

/// Fails unless `name`, as GGUF files and `config.json` both write it, can be run.
pub(crate) fn check_architecture(name: &str) -> Result<()> {
    require(matches!(name, SMOLLM3 | "llama"), || {
        format!(
            "its architecture is `{name:.40}`, and only SmolLM3 and SmolLM2 (`llama`) run inside \
             Paddock; serve it with llama.cpp or Ollama instead"
        )
    })
}

pub(crate) struct Transformer {
    /// The most positions that it was trained on.
    pub(crate) window: usize,
    embeddings: Arc<QTensor>,
    layers: Vec<Layer>,
    final_norm: Norm,
    output: Linear,
    width: usize,
    head_size: usize,
    kv_heads: usize,
    /// The angle that each pair of a head's dimensions turns by, per position.
    frequencies: Vec<f64>,
}

struct Layer {
    attention_norm: Norm,
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    rotates: bool,
    feed_forward_norm: Norm,
    gate: Linear,
    up: Linear,
    down: Linear,
}

/// What a transformer remembers of the tokens that it has read.
#[derive(Clone)]
pub(crate) struct KvCache {
    tokens: Vec<u32>,
    layers: Vec<LayerCache>,
}

impl KvCache {
    pub(crate) fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        if length < self.tokens.len() {
            self.tokens.truncate(length);
            self.layers.iter_mut().for_each(|layer| layer.truncate(length));
        }
    }

    #[cfg(test)]
    pub(crate) fn of(tokens: &[u32]) -> Self {
        Self { tokens: tokens.to_vec(), layers: Vec::new() }
    }
}

impl Transformer {
    pub(crate) fn load(file: &mut Gguf) -> Result<Self> {
        let family = file.text(ARCHITECTURE).unwrap_or_default().to_owned();
        check_architecture(&family)?;
        let scaling = file.text(&format!("{family}.rope.scaling.type"));
        require(matches!(scaling, None | Some("none")), || "it needs RoPE scaling".to_owned())?;
        let number = |key: &str| {
            let number = file.number(&format!("{family}.{key}")).filter(|number| *number > 0.0);
            number.ok_or_else(|| Error::Unusable(format!("it has no usable {family}.{key}")))
        };
        let size = |key: &str| number(key).map(|size| (size as usize).clamp(1, MAX_SIZE));
        let (width, inner) = (size("embedding_length")?, size("feed_forward_length")?);
        let (heads, kv_heads) = (size("attention.head_count")?, size("attention.head_count_kv")?);
        let (depth, window) = (size("block_count")?, size("context_length")?);
        let base = number("rope.freq_base")?;
        let epsilon = number("attention.layer_norm_rms_epsilon")? as f32;
        let head_size = width / heads;
        require(width.is_multiple_of(heads * WIDTH) && heads.is_multiple_of(kv_heads), || {
            format!("{heads} heads on {kv_heads} do not suit a width of {width}")
        })?;

        let words = file.shape_of(EMBEDDINGS).and_then(<[_]>::first).map_or(1, |&words| words);
        let words = words.clamp(1, MAX_SIZE);
        let embeddings = Arc::new(file.take(EMBEDDINGS, &[words, width])?);
        let output = match file.shape_of(OUTPUT) {
            Some(_) => linear(file, OUTPUT, [words, width])?,
            None => Linear::new(Arc::clone(&embeddings)).about(EMBEDDINGS)?,
        };
        let layer = |at: usize| {
            let name = |part: &str| format!("blk.{at}.{part}.weight");
            Ok(Layer {
                attention_norm: Norm::load(file, &name("attn_norm"), width, epsilon)?,
                query: linear(file, &name("attn_q"), [width, width])?,
                key: linear(file, &name("attn_k"), [kv_heads * head_size, width])?,
                value: linear(file, &name("attn_v"), [kv_heads * head_size, width])?,
                attention_output: linear(file, &name("attn_output"), [width, width])?,
                rotates: family != SMOLLM3 || !(at + 1).is_multiple_of(LAYERS_PER_UNROTATED),
                feed_forward_norm: Norm::load(file, &name("ffn_norm"), width, epsilon)?,
                gate: linear(file, &name("ffn_gate"), [inner, width])?,
                up: linear(file, &name("ffn_up"), [inner, width])?,
                down: linear(file, &name("ffn_down"), [width, inner])?,
            })
        };
        let layers = (0..depth).map(layer).collect::<Result<_>>()?;
        let final_norm = Norm::load(file, "output_norm.weight", width, epsilon)?;
        file.require_all_taken()?;
        let frequency = |at: usize| base.powf(-(at as f64) / head_size as f64);
        let frequencies = (0..head_size).step_by(2).map(frequency).collect();
        Ok(Self {
            window,
            embeddings,
            layers,
            final_norm,
            output,
            width,
            head_size,
            kv_heads,
            frequencies,
        })
    }

    pub(crate) fn empty_cache(&self) -> KvCache {
        let layer = LayerCache::new(self.kv_heads, self.head_size);
        KvCache { tokens: Vec::new(), layers: vec![layer; self.layers.len()] }
    }

    /// Reads one or more `tokens` into `cache`, and returns the state after the last. After an
    /// error the cache is of no use.
    pub(crate) fn read(
        &self,
        tokens: &[u32],
        cache: &mut KvCache,
    ) -> candle_core::Result<Vec<f32>> {
        let ids = Tensor::new(tokens, &Device::Cpu)?;
        let mut states: Vec<f32> = self.embeddings.embedding(&ids)?.flatten_all()?.to_vec1()?;
        let turns: Vec<_> =
            (cache.tokens.len()..).take(tokens.len()).map(|at| self.turns(at)).collect();
        for (layer, cache) in self.layers.iter().zip(&mut cache.layers) {
            let attended = layer.attend(&states, &turns, cache)?;
            add(&mut states, &attended);
            let fed = layer.feed_forward(&states)?;
            add(&mut states, &fed);
        }
        cache.tokens.extend(tokens);
        Ok(states.split_off(states.len() - self.width))
    }

    /// The score of each possible next token.
    pub(crate) fn logits(&self, state: &[f32]) -> candle_core::Result<Tensor> {
        Tensor::new(self.output.apply(&self.final_norm.apply(state))?, &Device::Cpu)
    }

    /// The sine and cosine for each pair of a head's dimensions at `position`.
    fn turns(&self, position: usize) -> Vec<(f32, f32)> {
        let angles = self.frequencies.iter().map(|frequency| position as f64 * frequency);
        angles.map(|angle| (angle.sin() as f32, angle.cos() as f32)).collect()
    }
}

impl Layer {
    fn attend(
        &self,
        states: &[f32],
        turns: &[Vec<(f32, f32)>],
        cache: &mut LayerCache,
    ) -> candle_core::Result<Vec<f32>> {
        let inputs = self.attention_norm.apply(states);
        let (mut queries, mut keys) = (self.query.apply(&inputs)?, self.key.apply(&inputs)?);
        if self.rotates {
            rotate(&mut queries, turns);
            rotate(&mut keys, turns);
        }
        self.attention_output.apply(&cache.attend(&queries, &keys, &self.value.apply(&inputs)?))
    }

    fn feed_forward(&self, states: &[f32]) -> candle_core::Result<Vec<f32>> {
        const JOB: usize = 2048;
        let inputs = self.feed_forward_norm.apply(states);
        let (gates, mut inner) = (self.gate.apply(&inputs)?, self.up.apply(&inputs)?);
        parallel::for_each(inner.chunks_mut(JOB).zip(gates.chunks(JOB)), |(inner, gates)| {
            inner.iter_mut().zip(gates).for_each(|(x, gate)| *x *= gate / (1.0 + (-gate).exp()));
        });
        self.down.apply(&inner)
    }
}

/// Rotary position embedding. In GGUF's order, the two dimensions of a pair are neighbours.
fn rotate(tokens: &mut [f32], turns: &[Vec<(f32, f32)>]) {
    for (token, turns) in tokens.chunks_mut(tokens.len() / turns.len()).zip(turns) {
        for ([x, y], (sin, cos)) in token.as_chunks_mut().0.iter_mut().zip(turns.iter().cycle()) {
            (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
        }
    }
}

fn add(states: &mut [f32], change: &[f32]) {
    states.iter_mut().zip(change).for_each(|(state, change)| *state += change);
}

fn linear(file: &mut Gguf, name: &str, shape: [usize; 2]) -> Result<Linear> {
    Linear::new(file.take(name, &shape)?.into()).about(name)
}

/// Root mean square normalisation.
struct Norm {
    weights: Vec<f32>,
    epsilon: f32,
}

impl Norm {
    fn load(file: &mut Gguf, name: &str, width: usize, epsilon: f32) -> Result<Self> {
        let weights = file.take(name, &[width])?.dequantize(&Device::Cpu);
        Ok(Self { weights: weights.and_then(|it| it.to_vec1()).about(name)?, epsilon })
    }

    fn apply(&self, states: &[f32]) -> Vec<f32> {
        let mut normal = Vec::with_capacity(states.len());
        for state in states.chunks(self.weights.len()) {
            let mean = state.iter().map(|x| x * x).sum::<f32>() / state.len() as f32;
            let scale = (mean + self.epsilon).sqrt().recip();
            normal.extend(state.iter().zip(&self.weights).map(|(x, weight)| x * scale * weight));
        }
        normal
    }
}
