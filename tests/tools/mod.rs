//! The standard tools, and programs from other toolchains, on inputs as people have them.

mod absolute_paths;
mod arguments;
mod concurrent_edits;
mod config;
mod diff_formats;
mod documents;
mod fetch;
mod files;
mod large_searches;
mod notes;
mod own_folders;
mod programs;
mod tmp_folder;
