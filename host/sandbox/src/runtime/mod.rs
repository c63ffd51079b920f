//! Loading plugins and running their calls.
