//! Runs, tools and plugins in the forms that every front end shows.

pub mod call;
pub mod plugin;
pub mod plugin_line;
pub mod report;
pub mod stream;
pub mod timeline;
pub mod tool;
pub mod touched;
