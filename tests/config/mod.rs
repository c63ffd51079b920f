//! Reading the config, and the parts of the command line that all commands share.

mod command_line;
mod granting;
mod loading;
mod messages;
mod mistakes;
mod names;
pub(crate) mod schema;
