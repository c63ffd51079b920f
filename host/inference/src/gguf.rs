//! Reads a GGUF file, and checks what it holds against what is asked for.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use candle_core::Device;
use candle_core::quantized::QTensor;
use candle_core::quantized::gguf_file::{Content, Value};

use crate::error::{Context, Error, Result, require};

pub(crate) const ARCHITECTURE: &str = "general.architecture";
pub(crate) const CHAT_TEMPLATE: &str = "tokenizer.chat_template";
/// A whole `tokenizer.json`.
pub(crate) const TOKENIZER: &str = "tokenizer.huggingface.json";
pub(crate) const BOS: &str = "tokenizer.ggml.bos_token_id";
pub(crate) const EOS: &str = "tokenizer.ggml.eos_token_id";
/// The token that ends a turn, where that is another than [`EOS`].
pub(crate) const EOT: &str = "tokenizer.ggml.eot_token_id";

pub(crate) struct Gguf {
    pub(crate) content: Content,
    file: BufReader<File>,
}

impl Gguf {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let mut file = BufReader::new(File::open(path).about("cannot open the file")?);
        let content = Content::read(&mut file).about("it is not a whole GGUF file")?;
        Ok(Self { content, file })
    }

    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        Some(self.content.metadata.get(key)?.to_string().ok()?)
    }

    pub(crate) fn number(&self, key: &str) -> Option<f64> {
        match self.content.metadata.get(key)? {
            Value::F32(number) => Some(f64::from(*number)),
            Value::I32(number) => Some(f64::from(*number)),
            other => other.to_u64().ok().map(|number| number as f64),
        }
    }

    pub(crate) fn shape_of(&self, name: &str) -> Option<&[usize]> {
        self.content.tensor_infos.get(name).map(|info| info.shape.dims())
    }

    /// Reads the tensor `name`, which must have that `shape`. Each can be taken once.
    pub(crate) fn take(&mut self, name: &str, shape: &[usize]) -> Result<QTensor> {
        let info = self.content.tensor_infos.remove(name);
        let info = info.ok_or_else(|| Error::Unusable(format!("it has no tensor {name}")))?;
        let found = info.shape.dims();
        require(found == shape, || format!("{name} has the shape {found:?}, not {shape:?}"))?;
        info.read(&mut self.file, self.content.tensor_data_offset, &Device::Cpu).about(name)
    }

    /// Fails if a tensor was not taken, since a model that ignored it would compute nonsense.
    pub(crate) fn require_all_taken(&self) -> Result<()> {
        self.content.tensor_infos.keys().min().map_or(Ok(()), |name| {
            Err(Error::Unusable(format!("it has a tensor that is not supported, {name:.80}")))
        })
    }
}
