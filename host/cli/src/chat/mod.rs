//! How the chat reads from a person: between turns with a line editor, and during one key by key.

pub(crate) mod command;
mod draft;
mod editor;
mod keyboard;
mod mentions;
#[cfg_attr(windows, path = "terminal_mode/unsupported.rs")]
mod terminal_mode;

pub(crate) use self::editor::Editor;
pub(crate) use self::keyboard::{Keyboard, TypedAhead};
pub(crate) use self::mentions::Mentions;
pub(crate) use self::terminal_mode::TerminalMode;
