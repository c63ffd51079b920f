//! A server that cuts the prompt and still answers.

use super::*;
use crate::runs::assert_has;

#[test]
fn a_cut_prompt_draws_one_warning_though_another_came_before() {
    // The first prompt arrives whole.
    let server = ModelServer::start([read(), calculate("1+1").usage(20, 2), done().usage(20, 2)]);
    let workspace = with_file(&server, "text", "context: { rag: { sources: [notes] } }")
        .file("notes/latin-1.md", b"caf\xe9");
    let run = ask(&workspace).succeeds().stderr_has("the server counted 20 prompt tokens").json();
    let [earlier, cut] = &run["warnings"].as_array().unwrap()[..] else { panic!("{run:#}") };
    assert_has(earlier, "notes/latin-1.md is not indexed");
    assert_has(cut, "the server counted 20 prompt tokens");
}
