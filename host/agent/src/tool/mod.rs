//! Tools as a model sees them.
