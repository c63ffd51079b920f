//! Quantises a checkpoint into one GGUF file that holds all that an engine needs.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::ops::ControlFlow;
use std::path::Path;

use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use tokenizers::Tokenizer;

use crate::checkpoint::{self, Config, TOKENIZER, Weight};
use crate::error::{Context, Error, Result};
use crate::{gguf, parallel};

/// The rows of a matrix that a thread quantises at a time.
const ROWS_PER_JOB: usize = 128;

/// The name of each part of a layer in a checkpoint, and in GGUF.
const PARTS: [(&str, &str); 9] = [
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

/// Makes the GGUF file `target` from the checkpoint in `folder`. It appears whole or not at all,
/// as long as no other process is making the same file.
///
/// Matrices become Q4_K, or Q8_0 if the model's width does not divide into Q4_K's blocks.
/// `on_progress` is told how many of the checkpoint's bytes are done, and how many there are.
pub fn convert(
    folder: &Path,
    target: &Path,
    on_progress: &mut dyn FnMut(u64, u64) -> ControlFlow<()>,
) -> Result<()> {
    let config = Config::read(folder)?;
    let metadata = metadata(&config, folder)?;
    let weights = Weight::all(folder)?;
    let names = weights.iter().map(|it| gguf_name(&it.name)).collect::<Result<Vec<_>>>()?;

    let total = weights.iter().map(|weight| weight.bytes() as u64).sum();
    let (mut done, mut tensors) = (0, Vec::new());
    for weight in &weights {
        on_progress(done, total).continue_value().ok_or(Error::Stopped)?;
        tensors.push(quantise(weight, &config).about(&weight.name)?);
        done += weight.bytes() as u64;
    }
    on_progress(total, total).continue_value().ok_or(Error::Stopped)?;

    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
    let tensors: Vec<_> = names.iter().map(String::as_str).zip(&tensors).collect();
    let write = || -> candle_core::Result<()> {
        let draft = target.with_added_extension("part");
        let mut writer = BufWriter::new(File::create(&draft)?);
        gguf_file::write(&mut writer, &metadata, &tensors)?;
        writer.flush()?;
        writer.get_ref().sync_all()?;
        Ok(fs::rename(draft, target)?)
    };
    write().about(format_args!("cannot write {}", target.display()))
}

fn metadata(config: &Config, folder: &Path) -> Result<Vec<(String, Value)>> {
    let heads = config.num_attention_heads;
    let shape = [
        ("block_count", Value::U32(config.num_hidden_layers)),
        ("context_length", Value::U32(config.max_position_embeddings)),
        ("embedding_length", Value::U32(config.hidden_size)),
        ("feed_forward_length", Value::U32(config.intermediate_size)),
        ("attention.head_count", Value::U32(heads)),
        ("attention.head_count_kv", Value::U32(config.num_key_value_heads.unwrap_or(heads))),
        ("attention.layer_norm_rms_epsilon", Value::F32(config.rms_norm_eps)),
        ("rope.freq_base", Value::F32(config.rope_theta())),
    ];
    let tokenizer = checkpoint::read_text(folder, TOKENIZER)?;
    let (template, end_of_turn) = checkpoint::chat_format(folder)?;
    let parsed = Tokenizer::from_bytes(&tokenizer).about(TOKENIZER)?;
    let eos = config.eos_token_id.get(0).unwrap_or(&config.eos_token_id).as_u64();
    let rest = [
        (gguf::ARCHITECTURE, Some(Value::String(config.model_type.clone()))),
        (gguf::TOKENIZER, Some(Value::String(tokenizer))),
        (gguf::CHAT_TEMPLATE, template.map(Value::String)),
        (gguf::BOS, config.bos_token_id.map(Value::U32)),
        (gguf::EOS, eos.map(Value::U64)),
        (gguf::EOT, end_of_turn.and_then(|token| parsed.token_to_id(&token)).map(Value::U32)),
    ];
    let shape = shape.map(|(key, value)| (format!("{}.{key}", config.model_type), value));
    let rest = rest.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
    Ok(shape.into_iter().chain(rest).collect())
}

fn gguf_name(name: &str) -> Result<String> {
    let in_layer = |stem: &str| {
        let (layer, part) = stem.strip_prefix("model.layers.")?.split_once('.')?;
        let (_, part) = PARTS.iter().find(|(theirs, _)| *theirs == part)?;
        Some(format!("blk.{layer}.{part}"))
    };
    let stem = name.strip_suffix(".weight").and_then(|stem| match stem {
        "model.embed_tokens" => Some("token_embd".to_owned()),
        "model.norm" => Some("output_norm".to_owned()),
        "lm_head" => Some("output".to_owned()),
        _ => in_layer(stem),
    });
    let unknown = || Error::Unusable(format!("it has a tensor that is not supported, {name:.80}"));
    Ok(format!("{}.weight", stem.ok_or_else(unknown)?))
}

fn quantise(weight: &Weight, config: &Config) -> candle_core::Result<QTensor> {
    if weight.bytes() == 0 {
        candle_core::bail!("it is empty");
    }
    let mut tensor = weight.read()?;
    let Ok((rows, width)) = tensor.dims2() else {
        return QTensor::quantize(&tensor, GgmlDType::F32);
    };
    if weight.name.contains(".q_proj.") || weight.name.contains(".k_proj.") {
        let head_size = config.hidden_size.checked_div(config.num_attention_heads).unwrap_or(0);
        tensor = pair_rotary_halves(&tensor, head_size as usize)?;
    }
    let suits = |dtype: &GgmlDType| {
        [width, config.hidden_size as usize].iter().all(|it| it.is_multiple_of(dtype.block_size()))
    };
    let dtype = [GgmlDType::Q4K, GgmlDType::Q8_0].into_iter().find(suits).unwrap_or(GgmlDType::F16);

    let mut parts: Vec<_> =
        (0..rows).step_by(ROWS_PER_JOB).map(|at| (at, Ok(Vec::new()))).collect();
    parallel::for_each(parts.iter_mut(), |(start, bytes)| {
        let part = tensor.narrow(0, *start, ROWS_PER_JOB.min(rows - *start));
        // candle quantises all the storage behind a view, so the part needs its own.
        *bytes = part.and_then(|part| {
            Ok(QTensor::quantize(&part.force_contiguous()?, dtype)?.data()?.into_owned())
        });
    });
    let parts =
        parts.into_iter().map(|(_, bytes)| bytes).collect::<candle_core::Result<Vec<_>>>()?;
    qtensor_from_ggml(dtype, &parts.concat(), vec![rows, width], &Device::Cpu)
}

/// A checkpoint keeps the pairs that rotate together in the two halves of a head, and GGUF keeps
/// them side by side.
fn pair_rotary_halves(weights: &Tensor, head_size: usize) -> candle_core::Result<Tensor> {
    let (rows, width) = weights.dims2()?;
    weights.reshape(((), 2, head_size / 2, width))?.transpose(1, 2)?.reshape((rows, width))
}
