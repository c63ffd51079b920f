//! Stands in for the terminal's settings on Windows, where no keys are read during a turn.

/// There is none.
pub(crate) enum TerminalMode {}

impl TerminalMode {
    pub(crate) fn save() -> Option<Self> {
        None
    }

    pub(crate) fn read_keys(&self) {}

    pub(crate) fn restore(&self) {}
}
