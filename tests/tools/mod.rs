//! The standard tools, and programs from other toolchains, on inputs as people have them.

