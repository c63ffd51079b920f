//! Runs the real `paddock` binary in temporary workspaces.

#![allow(clippy::unwrap_used, reason = "in a test's helpers, as in a test, a panic is the report")]

mod apps;
mod authoring;
mod chat;
mod circle;
mod components;
mod config;
mod conventions;
mod docs;
mod embedded;
mod evals;
mod fixtures;
mod install;
mod library;
mod limits;
mod mcp;
mod mcp_servers;
mod model_server;
mod plans;
mod plugins;
mod released;
mod releases;
mod retrieval;
mod review;
mod runs;
mod saved_files;
mod service;
mod shell;
mod site;
mod skills;
mod stores;
mod support;
mod tools;
mod vendors;
mod wire_faults;
mod workflows;
