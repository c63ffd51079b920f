//! Models that run in the process.

#![cfg(feature = "local-models")]

use super::indexing;
use crate::runs::column;
use crate::site::Site;
use crate::support::Workspace;

const EMBEDDINGS: &str = "embeddings: { model_name: sentence-transformers/all-MiniLM-L6-v2 }";
const RERANK: &str = "rerank: { model_name: cross-encoder/ms-marco-MiniLM-L6-v2 }";

#[test]
fn a_folder_that_holds_no_usable_model_costs_only_a_notice() {
    for (model, cause) in [
        ("./missing", "neither a folder nor a hub name"),
        ("notes", "config.json"),
        ("models/gpt", "only BERT models"),
    ] {
        indexing(&format!("embeddings: {{ model: {model} }}, rerank: {{ model: {model} }}"))
            .file("models/gpt/config.json", r#"{ "model_type": "gpt2" }"#)
            .file("notes/a.md", "kettle")
            .run(["search", "kettle"])
            .succeeds()
            .stdout_has("notes/a.md")
            .stderr_has("by words alone")
            .stderr_has("nothing is reranked")
            .stderr_has(cause);
    }
}

/// A hub whose files are all `{}`, apart from the one that it lacks.
fn hub(lacking: &'static str) -> (Site, Workspace) {
    let site = Site::with(move |visit, _| {
        Some((if visit.line.ends_with(lacking) { 404 } else { 200 }, "{}".into()))
    });
    let workspace = indexing("rerank: { model_name: some/model }").file("notes/a.md", "kettle");
    let cache = workspace.path("../cache");
    let workspace = workspace.env("HF_ENDPOINT", site.url("/")).env("XDG_CACHE_HOME", cache);
    (site, workspace)
}

#[test]
fn a_hub_name_is_downloaded_once_into_the_users_cache() {
    let (site, workspace) = hub("1_Pooling/config.json");
    workspace.run(["search", "kettle"]).succeeds().stderr_has("Downloading some/model");
    workspace.run(["search", "kettle"]).succeeds().never_says("Downloading");
    let downloads: Vec<_> = site.lines().into_iter().filter(|it| it.starts_with("GET")).collect();
    assert_eq!(downloads.len(), 3);
    assert_eq!(downloads[2], "GET /some/model/resolve/main/model.safetensors");
    assert!(workspace.has("../cache/paddock/models/some/model/model.safetensors"));
}

#[test]
fn a_download_that_fails_leaves_no_model() {
    let (_site, workspace) = hub("model.safetensors");
    workspace.run(["search", "kettle"]).succeeds().stdout_has("notes/a.md").stderr_has("404");
    assert!(!workspace.has("../cache/paddock/models/some/model"));
}

#[test]
#[ignore = "downloads a model"]
fn a_real_embedder_finds_a_passage_that_shares_no_word() {
    let workspace = indexing(EMBEDDINGS)
        .online()
        .file("notes/a.md", "Invoices are paid within thirty days.")
        .file("notes/b.md", "My automobile needs new tyres.")
        .file("notes/c.md", "The physician prescribed rest.");
    for (query, path) in [("car repair", "notes/b.md"), ("doctor's advice", "notes/c.md")] {
        let outcome = workspace.run(["search", query, "--json"]).succeeds().never_says("warning");
        assert_eq!(column(&outcome.json(), "path")[0], path);
    }
}

#[test]
#[ignore = "downloads a model"]
fn a_real_cross_encoder_puts_the_answer_first() {
    let notes = |workspace: Workspace| {
        workspace
            .file("notes/a.md", "Many people live well. People love Berlin, Berlin, Berlin.")
            .file("notes/b.md", "Berlin has a population of 3,520,031 registered inhabitants.")
    };
    let query = "How many people live in Berlin?";
    assert_eq!(notes(indexing("")).found(query), ["notes/a.md", "notes/b.md"]);
    assert_eq!(notes(indexing(RERANK).online()).found(query), ["notes/b.md", "notes/a.md"]);
}
