//! The filesystem that a guest sees.
