//! Paddock as a library.
