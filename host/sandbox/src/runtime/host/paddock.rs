//! Paddock's own interfaces: `knowledge`, `paddock:documents` and `paddock:commands`.

use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};

use super::Host;
use crate::runtime::bindings::commands::paddock::commands::{calls, exec};
use crate::runtime::bindings::documents::paddock::documents::extract;
use crate::runtime::bindings::paddock::plugin::knowledge::{self, Passage};
use crate::runtime::bounded;
use crate::runtime::message::{Command, Reply, Request};

pub(super) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    knowledge::add_to_linker::<_, HasSelf<Host>>(linker, |host| host)?;
    extract::add_to_linker::<_, HasSelf<Host>>(linker, |host| host)?;
    calls::add_to_linker::<_, HasSelf<Host>>(linker, |host| host)?;
    exec::add_to_linker::<_, HasSelf<Host>>(linker, |host| host)
}

impl knowledge::Host for Host {
    async fn search(&mut self, query: String, limit: u32) -> Result<Result<Vec<Passage>, String>> {
        match self.broker.ask(Request::Search { query, limit }).await? {
            Reply::Passages(passages) => Ok(passages),
            _ => Err(Reply::misfit().into()),
        }
    }
}

impl extract::Host for Host {
    async fn text(&mut self, document: Vec<u8>) -> Result<Result<String, String>> {
        text(self.broker.ask(Request::Extract(document)).await?)
    }
}

impl calls::Host for Host {
    async fn tools(&mut self) -> Result<Vec<calls::Tool>> {
        match self.broker.ask(Request::Tools).await? {
            Reply::Tools(tools) => Ok(tools),
            _ => Err(Reply::misfit().into()),
        }
    }

    async fn call(&mut self, tool: String, arguments: String) -> Result<Result<String, String>> {
        text(self.broker.ask(Request::Call { tool, arguments }).await?)
    }
}

impl exec::Host for Host {
    async fn programs(&mut self) -> Result<Vec<Vec<String>>> {
        match self.broker.ask(Request::Programs).await? {
            Reply::Programs(programs) => Ok(programs),
            _ => Err(Reply::misfit().into()),
        }
    }

    async fn root(&mut self) -> Result<Option<String>> {
        match self.broker.ask(Request::Root).await? {
            Reply::Root(root) => Ok(root),
            _ => Err(Reply::misfit().into()),
        }
    }

    async fn run(&mut self, command: exec::Command) -> Result<Result<exec::Output, String>> {
        let exec::Command { argv, folder, env, stdin } = command;
        let command = Command { argv: bounded::cut(argv), folder, env: bounded::cut(env), stdin };
        match self.broker.ask(Request::Exec(command)).await? {
            Reply::Output(output) => Ok(output),
            _ => Err(Reply::misfit().into()),
        }
    }
}

fn text(reply: Reply) -> Result<Result<String, String>> {
    match reply {
        Reply::Text(text) => Ok(text),
        _ => Err(Reply::misfit().into()),
    }
}
