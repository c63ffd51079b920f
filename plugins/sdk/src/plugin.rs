//! A set of tools, and its export to the host.

use crate::bindings::exports::paddock::plugin::tools::{Manifest, Want};
use crate::tool::Tool;

/// Exports tools as this crate's plugin, with the version and description of its `Cargo.toml`.
///
/// `wants` is optional and takes the functions of [`want`](crate::want). The macro also defines
/// `PLUGIN`, a [`Plugin`] that native tests can call.
#[macro_export]
macro_rules! plugin {
    (
        tools: [$($tool:path),+ $(,)?]
        $(, wants: [$($want:ident($($what:expr)?)),* $(,)?])? $(,)?
    ) => {
        /// This crate's tools.
        pub static PLUGIN: $crate::Plugin = $crate::Plugin {
            version: env!("CARGO_PKG_VERSION"),
            description: env!("CARGO_PKG_DESCRIPTION"),
            tools: &[$(<$tool as $crate::__private::IsTool>::TOOL),+],
            wants: || vec![$($($crate::want::$want($($what)?)),*)?],
        };

        // The exported names are not valid symbols for a native linker.
        #[cfg(target_family = "wasm")]
        const _: () = {
            struct Component;

            impl $crate::__private::Guest for Component {
                fn describe() -> $crate::__private::Manifest {
                    PLUGIN.describe()
                }

                fn call(name: String, arguments: String) -> ::std::result::Result<String, String> {
                    PLUGIN.call(&name, &arguments)
                }
            }

            $crate::bindings::__export!(Component with_types_in $crate::bindings);
        };
    };
}

/// The tools that [`plugin!`] gathered.
pub struct Plugin {
    #[doc(hidden)]
    pub version: &'static str,
    #[doc(hidden)]
    pub description: &'static str,
    #[doc(hidden)]
    pub tools: &'static [Tool],
    #[doc(hidden)]
    pub wants: fn() -> Vec<Want>,
}

impl Plugin {
    /// What the host is told about the plugin.
    pub fn describe(&self) -> Manifest {
        Manifest {
            version: self.version.into(),
            description: self.description.into(),
            tools: self.tools.iter().map(Tool::describe).collect(),
            wants: (self.wants)(),
        }
    }

    /// Calls a tool with a JSON object of arguments, as the host does.
    pub fn call(&self, name: &str, arguments: &str) -> Result<String, String> {
        let tool = self.tools.iter().find(|tool| tool.name == name);
        tool.ok_or_else(|| format!("there is no tool named {name}"))?.call(arguments)
    }
}

/// Access that a plugin needs. It is shown to the operator and grants nothing.
pub mod want {
    use super::Want;

    /// To read the files that match a pattern, such as `notes/**`.
    pub fn read(pattern: &str) -> Want {
        Want::Read(pattern.into())
    }

    /// To change the files that match a pattern.
    pub fn write(pattern: &str) -> Want {
        Want::Write(pattern.into())
    }

    /// To send requests, such as `GET https://shop.example/api/**`.
    pub fn http(requests: &str) -> Want {
        Want::Http(requests.into())
    }

    /// That the host adds a credential to requests for an origin.
    pub fn secret(origin: &str) -> Want {
        Want::Secret(origin.into())
    }

    /// An environment variable.
    pub fn env(name: &str) -> Want {
        Want::Env(name.into())
    }

    /// A private folder, `/.state`, that outlives the call.
    pub fn state() -> Want {
        Want::State
    }

    /// To search the operator's documents.
    pub fn knowledge() -> Want {
        Want::Knowledge
    }
}
