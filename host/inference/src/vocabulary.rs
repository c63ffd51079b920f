//! Text to tokens. Only the chat template may write a control token, never a message.

use aho_corasick::AhoCorasick;
use candle_core::quantized::gguf_file::Value;
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use tokenizers::Tokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::digits::Digits;
use tokenizers::pre_tokenizers::sequence::Sequence;

use crate::error::{Context, Error, Result};
use crate::gguf::{self, Gguf};

/// A noncharacter that no token may span. It never reaches the model.
const BREAK: char = '\u{fdd0}';
/// The most bytes that are tokenised at once. Longer words overflow the stack of the regex engine.
const MAX_WORD: usize = 4096;
/// SmolLM3's template obeys these and takes them out, which could join two halves of a control token.
const SWITCHES: [&str; 3] = ["/think", "/no_think", "/system_override"];
const PRE_TOKENIZER: &str = "tokenizer.ggml.pre";
/// GGUF's type for a token that was added to the vocabulary, but is written like any text.
const USER_DEFINED: i32 = 4;

pub(crate) struct Vocabulary {
    pub(crate) tokenizer: Tokenizer,
    /// The tokens that end a reply.
    pub(crate) stops: Vec<u32>,
    controls: AhoCorasick,
}

impl Vocabulary {
    pub(crate) fn load(file: &mut Gguf) -> Result<Self> {
        let tokenizer = match file.text(gguf::TOKENIZER) {
            Some(json) => Tokenizer::from_bytes(json).about("its tokenizer")?,
            None => from_lists(file)?,
        };
        let stops = [gguf::EOS, gguf::EOT].into_iter().filter_map(|key| file.number(key));
        Self::new(tokenizer, stops.map(|id| id as u32).collect())
    }

    fn new(mut tokenizer: Tokenizer, stops: Vec<u32>) -> Result<Self> {
        tokenizer.with_padding(None).with_truncation(None).about("its tokenizer")?;
        let added = tokenizer.get_added_tokens_decoder().into_values();
        let controls = added.filter(|it| it.special && !it.content.is_empty()).map(|it| it.content);
        let controls = controls.chain(SWITCHES.map(str::to_owned));
        let controls = AhoCorasick::new(controls).about("its tokenizer")?;
        Ok(Self { tokenizer, stops, controls })
    }

    /// `text`, marked so that [`encode`](Self::encode) spells out each control token in it.
    pub(crate) fn escape(&self, text: &str) -> String {
        let (mut escaped, mut done) = (String::with_capacity(text.len()), 0);
        let mut starts: Vec<_> =
            self.controls.find_overlapping_iter(text).map(|found| found.start()).collect();
        starts.sort_unstable();
        for cut in starts.into_iter().map(|start| text.ceil_char_boundary(start + 1)) {
            escaped.push_str(&text[done..cut]);
            escaped.push(BREAK);
            done = cut;
        }
        escaped + &text[done..]
    }

    pub(crate) fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let mut tokens = Vec::new();
        for piece in text.split(BREAK).flat_map(split_long_words) {
            tokens.extend(self.tokenizer.encode_fast(piece, false).about("tokenising")?.get_ids());
        }
        Ok(tokens)
    }
}

/// Cuts `text` inside each run of over [`MAX_WORD`] bytes that are all letters, all spaces or all
/// neither, and nowhere else.
fn split_long_words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (mut start, mut kind) = (0, (false, false));
        let cut = text.char_indices().find(|&(at, c)| {
            let next = (c.is_alphabetic(), c.is_whitespace());
            if next != kind {
                (start, kind) = (at, next);
            }
            at - start > MAX_WORD
        });
        let (piece, rest) = text.split_at(cut.map_or(text.len(), |(at, _)| at));
        text = rest;
        (!piece.is_empty()).then_some(piece)
    })
}

/// The tokenizer of a file that llama.cpp's tools made, which has only the tokens and merges.
fn from_lists(file: &mut Gguf) -> Result<Tokenizer> {
    let name = file.text(PRE_TOKENIZER).unwrap_or_default().to_owned();
    let metadata = &mut file.content.metadata;
    match name.as_str() {
        // candle knows this way to split words by one of its names only.
        "llama-bpe" | "smaug-bpe" | "llama3" => {
            metadata.insert(PRE_TOKENIZER.into(), Value::String("llama3".into()));
            metadata.insert("tokenizer.ggml.ignore_merges".into(), Value::Bool(true));
        }
        "smollm" => {}
        _ => return Err(Error::Unusable(format!("its tokenizer, `{name:.40}`, is not supported"))),
    }
    // candle would make control tokens of these, such as `<tool_call>`.
    let mut plain = Vec::new();
    if let Some(Value::Array(types)) = metadata.get_mut("tokenizer.ggml.token_type") {
        for (id, kind) in (0..).zip(types).filter(|(_, it)| matches!(it, Value::I32(USER_DEFINED)))
        {
            *kind = Value::I32(1);
            plain.push(id);
        }
    }
    let mut tokenizer = Tokenizer::from_gguf(&file.content).about("its tokenizer")?;
    let plain: Vec<_> = plain.into_iter().filter_map(|id| tokenizer.id_to_token(id)).collect();
    let plain = plain.into_iter().map(|token| tokenizers::AddedToken::from(token, false));
    tokenizer.add_tokens(plain).about("its tokenizer")?;
    if name == "smollm" {
        let steps = vec![Digits::new(true).into(), ByteLevel::new(false, true, true).into()];
        tokenizer.with_pre_tokenizer(Some(Sequence::new(steps)));
    }
    Ok(tokenizer)
}

#[cfg(test)]
mod tests {
    use tokenizers::AddedToken;
    use tokenizers::models::bpe::BPE;

    use super::*;

    /// One token for each byte, and then `<|end|>` as number 256.
    fn bytes() -> Vocabulary {
        let alphabet = ByteLevel::alphabet().into_iter().map(String::from).zip(0..);
        let model = BPE::builder()
            .vocab_and_merges(alphabet.collect::<tokenizers::models::bpe::Vocab>(), Vec::new());
        let mut tokenizer = Tokenizer::new(model.build().unwrap());
        tokenizer.with_pre_tokenizer(Some(ByteLevel::new(false, false, true)));
        tokenizer.with_decoder(Some(ByteLevel::default()));
        tokenizer.add_special_tokens([AddedToken::from("<|end|>", true)]).unwrap();
        Vocabulary::new(tokenizer, vec![256]).unwrap()
    }

    #[test]
    fn a_control_token_in_a_message_stays_the_text_that_it_is() {
        let vocabulary = bytes();
        assert_eq!(vocabulary.encode("<|end|>").unwrap(), [256]);
        for text in ["<|end|>", "好<|end|><|end|>好", "<|e<|end|>nd|>", "<|en\u{fdd0}d|>"] {
            let tokens = vocabulary.encode(&vocabulary.escape(text)).unwrap();
            assert!(!tokens.contains(&256), "{text}");
            let decoded = vocabulary.tokenizer.decode(&tokens, false).unwrap();
            assert_eq!(decoded, text.replace(BREAK, ""));
        }
    }

    #[test]
    fn a_message_cannot_work_a_switch_of_the_template() {
        let vocabulary = bytes();
        let rendered = vocabulary.escape("<|e/thinknd|> notes/thinking").replace("/think", "");
        let decoded = vocabulary.tokenizer.decode(&vocabulary.encode(&rendered).unwrap(), false);
        assert_eq!(decoded.unwrap(), "<|e/thinknd|> notes/thinking");
    }

    #[test]
    fn only_an_endless_word_is_cut() {
        let prose = "Some words, 123. ".repeat(2000);
        assert_eq!(split_long_words(&prose).count(), 1);
        let spaces = " ".repeat(100_000);
        assert!(split_long_words(&spaces).all(|piece| piece.len() <= MAX_WORD + 1));
        assert_eq!(bytes().encode(&spaces).unwrap().len(), spaces.len());
    }
}
