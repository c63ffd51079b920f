//! Many runs of one server on one index.

use std::thread;

use serde_json::json;

use super::rag;
use crate::model_server::{ModelServer, Response};
use crate::runs::with_server;
use crate::service::Server;

#[test]
fn each_of_many_runs_at_once_finds_the_note_that_was_written_just_before_it() {
    let model = ModelServer::with(|request| {
        let prompt = request.body.to_string();
        let found = prompt.split("is on shelf ").skip(1).filter_map(|it| it.split('.').next());
        Response::answer(&format!("[{}]", Vec::from_iter(found).join(", ")))
    });
    let workspace = with_server(&model, &rag("top_k: 1"));
    (0..200).for_each(|number| workspace.write(&format!("notes/old/{number}.md"), "Nothing."));
    let server = Server::start(&workspace);

    let write_and_ask = |shelf: usize| {
        let parcel = format!("parcel{shelf}x");
        workspace.write(&format!("notes/{parcel}.md"), format!("{parcel} is on shelf {shelf}."));
        let run = server.runner.run(json!({ "task": parcel }));
        assert_eq!(run["final_answer"], format!("[{shelf}]"), "{run:#}");
    };
    thread::scope(|scope| {
        for client in 0..8 {
            scope.spawn(move || (0..4).for_each(|turn| write_and_ask(4 * client + turn)));
        }
    });
}
