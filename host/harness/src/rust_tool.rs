//! Tools that an embedder writes in Rust.

use std::fmt;
use std::sync::Arc;

use futures::future::BoxFuture;
use paddock_sandbox::runtime::ToolInfo;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The plugin that rules and records know every Rust tool by. No file can have this name.
pub const RUST_PLUGIN: &str = "(rust)";

/// Why a [`RustTool`] failed. The model reads its text.
pub type ToolError = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type RustTools = Arc<[RustTool]>;
/// A call whose arguments are parsed, and which does nothing until it is polled.
pub(crate) type RustCall = BoxFuture<'static, Result<String, ToolError>>;

/// A tool that runs as a part of your program, outside the sandbox.
///
/// Its calls pass the same gate as a plugin's: rules judge them, people approve them, and one
/// that may have had an effect never runs twice. The gate cannot see what the code does, so it
/// assumes the worst until you say otherwise: each call asks first, and its result makes the run
/// private and untrusted.
///
/// ```
/// use paddock_harness::RustTool;
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Item {
///     /// The item's number.
///     sku: u32,
/// }
///
/// let stock = RustTool::new("stock", "Says how many of an item are left.", |item: Item| async move {
///     Ok(format!("3 of item {}", item.sku))
/// });
/// let stock = stock.read_only().trusted();
/// ```
#[derive(Clone)]
pub struct RustTool {
    pub(crate) info: ToolInfo,
    pub(crate) is_trusted: bool,
    pub(crate) is_public: bool,
    parse: Arc<dyn Fn(Value) -> serde_json::Result<RustCall> + Send + Sync>,
}

impl RustTool {
    /// A tool whose arguments are the fields of `A`. The model is told of them by `A`'s schema.
    pub fn new<A, F>(
        name: impl Into<String>,
        description: impl Into<String>,
        handler: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + Send + 'static,
        F: Future<Output = Result<String, ToolError>> + Send + 'static,
    {
        let settings = SchemaSettings::draft2020_12().with(|settings| {
            (settings.meta_schema, settings.inline_subschemas) = (None, true);
        });
        let mut schema = settings.into_generator().into_root_schema_for::<A>();
        schema.remove("title");
        let handler = Arc::new(handler);
        let parse = move |args: Value| {
            let (args, handler) = (serde_json::from_value(args)?, Arc::clone(&handler));
            Ok(Box::pin(async move { handler(args).await }) as RustCall)
        };
        Self {
            info: ToolInfo::new(name.into(), description.into(), schema.into(), false),
            is_trusted: false,
            is_public: false,
            parse: Arc::new(parse),
        }
    }

    /// Promises that it changes nothing, and passes its arguments to no outsider. Its calls then
    /// ask only where the config says so, and may be repeated, cached or cut off.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.info.read_only = true;
        self
    }

    /// Promises that no outsider can choose the words of a result, which leaves the run trusted.
    #[must_use]
    pub fn trusted(self) -> Self {
        Self { is_trusted: true, ..self }
    }

    /// Promises that anyone may see its results, so that they do not make the run private.
    #[must_use]
    pub fn public(self) -> Self {
        Self { is_public: true, ..self }
    }

    pub(crate) fn call(&self, args: Value) -> serde_json::Result<RustCall> {
        (self.parse)(args)
    }
}

impl fmt::Debug for RustTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RustTool").field("info", &self.info).finish_non_exhaustive()
    }
}
