//! Tiny real components that say of themselves whatever a test needs.

use std::fmt::Write;

const NO_ARGUMENTS: &str = r#"{"type":"object","properties":{}}"#;
const WANTS: [&str; 7] = ["read", "write", "http", "secret", "env", "state", "knowledge"];

/// A plugin whose tools all take the same arguments and give one answer.
#[derive(Clone, Default)]
pub(crate) struct Stub {
    answer: String,
    schema: Option<String>,
    tools: Vec<(String, String)>,
    wants: Vec<(usize, String)>,
}

impl Stub {
    /// `answer` is also the plugin's version and description.
    pub(crate) fn answering(answer: &str) -> Self {
        Self { answer: answer.to_owned(), ..Self::default() }
    }

    pub(crate) fn tool(mut self, name: &str, description: &str) -> Self {
        self.tools.push((name.to_owned(), description.to_owned()));
        self
    }

    /// The input schema of all its tools, in place of an empty one.
    pub(crate) fn schema(self, json: &str) -> Self {
        Self { schema: Some(json.to_owned()), ..self }
    }

    /// `kind` is a case of `want` in `wit/plugin.wit`.
    pub(crate) fn want(mut self, kind: &str, text: &str) -> Self {
        self.wants.push((WANTS.iter().position(|want| *want == kind).unwrap(), text.to_owned()));
        self
    }

    /// The component, with its replies laid out in memory as the canonical ABI has them.
    pub(crate) fn wasm(&self) -> Vec<u8> {
        let mut memory = Memory::default();
        let answer = memory.text(&self.answer);
        let schema = memory.text(self.schema.as_deref().unwrap_or(NO_ARGUMENTS));
        let (mut tools, mut wants) = (Vec::new(), Vec::new());
        for (name, description) in &self.tools {
            tools.extend(
                [&memory.text(name)[..], &memory.text(description), &schema, &[1]].concat(),
            );
        }
        for (kind, text) in &self.wants {
            wants.extend([&[*kind][..], &memory.text(text)].concat());
        }
        let tools = [memory.words(&tools), self.tools.len()];
        let wants = [memory.words(&wants), self.wants.len()];
        let manifest = memory.words(&[answer, answer, tools, wants].concat());
        let result = memory.words(&[0, answer[0], answer[1]]);
        let data = memory.0.iter().fold(String::new(), |mut data, byte| {
            write!(data, "\\{byte:02x}").unwrap();
            data
        });
        let wat = include_str!("stub.wat").replace("$MANIFEST", &manifest.to_string());
        wat::parse_str(wat.replace("$RESULT", &result.to_string()).replace("$DATA", &data)).unwrap()
    }
}

#[derive(Default)]
struct Memory(Vec<u8>);

impl Memory {
    /// Stores `text`, and returns its address and length.
    fn text(&mut self, text: &str) -> [usize; 2] {
        self.0.extend(text.bytes());
        [self.0.len() - text.len(), text.len()]
    }

    /// Stores aligned 32-bit words, and returns their address.
    fn words(&mut self, words: &[usize]) -> usize {
        let address = self.0.len().next_multiple_of(4);
        self.0.resize(address, 0);
        self.0.extend(words.iter().flat_map(|&word| u32::try_from(word).unwrap().to_le_bytes()));
        address
    }
}
