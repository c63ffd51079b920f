//! Runs a small language model on the CPU. It knows nothing of agents, and uses no network.
//!
//! [`convert`] quantises a Hugging Face checkpoint into a GGUF file, and an [`Engine`] answers a
//! [`Chat`] from such a file. Everything here blocks, for seconds or minutes.
//!
//! candle reads and writes the files, quantises, multiplies and samples. The layers are ours,
//! because candle's own models cannot shorten their KV cache, and so is the Q4_K product on x86,
//! because candle's keeps a second, larger copy of every weight.

mod attention;
mod checkpoint;
mod convert;
mod engine;
mod error;
mod gguf;
mod linear;
mod parallel;
mod prefix_cache;
#[cfg(target_arch = "x86_64")]
mod q4k;
mod sampler;
mod template;
mod transformer;
mod vocabulary;

pub use checkpoint::{CONFIG, OPTIONAL_FILES, TOKENIZER, check_config, weight_files};
pub use convert::convert;
pub use engine::{Chat, Completion, Engine};
pub use error::Error;
pub use template::Message;
