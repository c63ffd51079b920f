//! Components written by hand, for what no compiler would emit.

use paddock_sandbox::runtime::Source;

pub(super) fn source(text: &str) -> Source {
    Source::new(wat::parse_str(text).unwrap()).unwrap()
}

/// A component that exports `go: func() -> s32`. `items` go into its core module.
pub(super) fn function(items: &str, body: &str) -> Source {
    source(&format!(
        r#"(component
            (core module $m {items} (func (export "go") (result i32) (local $i i32) {body}))
            (core instance $i (instantiate $m))
            (func (export "go") (result s32) (canon lift (core func $i "go"))))"#
    ))
}

/// A component that exports `go: func()`. Its `body` has stdout in `$out`, and the host's `write`
/// as `$write` and as the first element of its table.
pub(super) fn printer(body: &str) -> Source {
    source(&format!(
        r#"(component
            (import "wasi:io/error@0.2.0" (instance $errors (export "error" (type (sub resource)))))
            (alias export $errors "error" (type $error))
            (import "wasi:io/streams@0.2.0" (instance $streams
                (export "error" (type $cause (eq $error)))
                (type $cases (variant (case "last-operation-failed" (own $cause)) (case "closed")))
                (export "stream-error" (type $failure (eq $cases)))
                (export "output-stream" (type $out (sub resource)))
                (export "[method]output-stream.write" (func (param "self" (borrow $out))
                    (param "contents" (list u8)) (result (result (error $failure)))))))
            (alias export $streams "output-stream" (type $stream))
            (import "wasi:cli/stdout@0.2.0" (instance $stdout
                (export "output-stream" (type $out (eq $stream)))
                (export "get-stdout" (func (result (own $out))))))
            (core module $libc (memory (export "memory") 800))
            (core instance $libc (instantiate $libc))
            (core func $open (canon lower (func $stdout "get-stdout")))
            (core func $write (canon lower (func $streams "[method]output-stream.write")
                (memory (core memory $libc "memory"))))
            (core module $m
                (import "" "open" (func $open (result i32)))
                (import "" "write" (func $write (param i32 i32 i32 i32)))
                (table funcref (elem $write))
                (func (export "go") (local $out i32) (local.set $out (call $open)) {body}))
            (core instance $i (instantiate $m
                (with "" (instance (export "open" (func $open)) (export "write" (func $write))))))
            (func (export "go") (canon lift (core func $i "go"))))"#
    ))
}

/// A component that exports `paddock:plugin/tools`, with any manifest at all.
#[derive(Default)]
pub(super) struct Sdk {
    /// Name, description and schema.
    pub(super) tools: Vec<(String, String, String)>,
    /// Patterns that it wants to read.
    pub(super) wants: Vec<String>,
    /// More items for the core module, which can call `$folders` to count its preopened folders.
    pub(super) items: &'static str,
    /// Instructions that `describe` begins with.
    pub(super) describe: &'static str,
    /// Instructions that `call` begins with.
    pub(super) call: &'static str,
}

impl Sdk {
    pub(super) fn with_tool(mut self, name: &str, description: &str, schema: &str) -> Self {
        self.tools.push((name.into(), description.into(), schema.into()));
        self
    }

    pub(super) fn build(&self) -> Source {
        let mut memory = Memory(vec![0; 16]);
        let tools = self.tools.iter().flat_map(|(name, description, schema)| {
            let texts = [name, description, schema].map(|text| memory.text(text));
            texts.into_iter().flatten().chain([0])
        });
        let tools = Vec::from_iter(tools);
        let wants = self.wants.iter().flat_map(|want| [0].into_iter().chain(memory.text(want)));
        let wants = Vec::from_iter(wants);
        let tools = [memory.words(&tools), self.tools.len()];
        let wants = [memory.words(&wants), self.wants.len()];
        let head = [memory.text("1.0"), memory.text("By hand."), tools, wants];
        let manifest = memory.words(head.as_flattened());
        let data: String = memory.0.iter().map(|byte| format!("\\{byte:02x}")).collect();
        let (pages, heap) = (memory.0.len() / 0x10000 + 2, memory.0.len());
        let Self { items, describe, call, .. } = self;
        source(&format!(
            r#"(component {FOLDERS}
                (core module $m (import "" "folders" (func $folders (result i32))) {items}
                    (memory (export "memory") {pages})
                    (data (i32.const 0) "{data}")
                    (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const {heap})
                    (func (export "describe") (result i32) {describe} i32.const {manifest})
                    (func (export "call") (param i32 i32 i32 i32) (result i32) {call} i32.const 0))
                (core instance $i (instantiate $m (with "" (instance $counter))))
                (alias core export $i "memory" (core memory $memory))
                (type $tool (record (field "name" string) (field "description" string)
                    (field "input-schema" string) (field "read-only" bool)))
                (type $want (variant (case "read" string) (case "write" string) (case "http" string)
                    (case "secret" string) (case "env" string) (case "state") (case "knowledge")))
                (type $manifest (record (field "version" string) (field "description" string)
                    (field "tools" (list $tool)) (field "wants" (list $want))))
                (func $describe (result $manifest)
                    (canon lift (core func $i "describe") (memory $memory)))
                (func $call (param "name" string) (param "arguments" string)
                    (result (result string (error string)))
                    (canon lift (core func $i "call") (memory $memory)
                        (realloc (core func $i "realloc"))))
                (instance $tools (export "tool" (type $tool)) (export "want" (type $want))
                    (export "manifest" (type $manifest))
                    (export "describe" (func $describe)) (export "call" (func $call)))
                (export "paddock:plugin/tools@0.1.0" (instance $tools)))"#
        ))
    }
}

const FOLDERS: &str = r#"
    (import "wasi:filesystem/types@0.2.0" (instance $types
        (export "descriptor" (type (sub resource)))))
    (alias export $types "descriptor" (type $descriptor))
    (import "wasi:filesystem/preopens@0.2.0" (instance $preopens
        (export "descriptor" (type $folder (eq $descriptor)))
        (export "get-directories" (func (result (list (tuple (own $folder) string)))))))
    (core module $libc (memory (export "memory") 1)
        (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 64))
    (core instance $libc (instantiate $libc))
    (core func $list (canon lower (func $preopens "get-directories")
        (memory (core memory $libc "memory")) (realloc (core func $libc "realloc"))))
    (core module $counter
        (import "libc" "memory" (memory 1)) (import "" "list" (func $list (param i32)))
        (func (export "folders") (result i32) (call $list (i32.const 0)) (i32.load (i32.const 4))))
    (core instance $counter (instantiate $counter
        (with "libc" (instance $libc)) (with "" (instance (export "list" (func $list))))))"#;

struct Memory(Vec<u8>);

impl Memory {
    /// Gives the address and length.
    fn text(&mut self, text: &str) -> [usize; 2] {
        self.0.extend(text.bytes());
        [self.0.len() - text.len(), text.len()]
    }

    /// Gives the address.
    fn words(&mut self, words: &[usize]) -> usize {
        let address = self.0.len().next_multiple_of(4);
        self.0.resize(address, 0);
        self.0.extend(words.iter().flat_map(|&word| (word as u32).to_le_bytes()));
        address
    }
}
