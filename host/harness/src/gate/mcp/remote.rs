//! A remote server's call. It is on record as a side effect before it leaves, so it is sent at most
//! once, and one that gets no reply has an unknown effect.

use paddock_agent::Halt;
use paddock_agent::run::{Event, Outcome, Received};
use paddock_policy::Marks;
use paddock_sandbox::mcp::{Listener, RemoteError};
use paddock_sandbox::net::SendError;
use paddock_sandbox::runtime::Clock;
use serde_json::json;

use super::attendant::Attendant;
use crate::gate::context::CallContext;
use crate::gate::opaque;
use crate::mcp::RemoteServer;

pub(in crate::gate) async fn execute(
    context: &CallContext,
    server: &RemoteServer,
) -> Result<Outcome, Halt> {
    let CallContext { recorder, id, args, cancel, kept, .. } = context;
    let (tool, name) = (context.tool(), context.plugin());
    if opaque::was_sent(context) {
        return Ok(Outcome::Unknown("the call was sent, and its result was lost".to_owned()));
    }
    let failed = |why: String| Halt::Ended(Outcome::Failed(why));
    let earlier = kept.connections.lock().remove(name);
    let connected =
        cancel.run_until_cancelled(server.connect(earlier)).await.ok_or(Halt::Waiting)?;
    let (mut connection, listed) = connected.map_err(|why| failed(why.to_string()))?;
    let clock = Clock::new(tool.timeout);
    let attendant = Attendant::new(context, &clock);
    attendant.check_tools(&listed).map_err(failed)?;

    opaque::record_sending(context, server.origin.clone()).await?;
    let call = (tool.export.as_str(), args.clone());
    let answer =
        server.endpoint.call(&mut connection, call, &attendant, &clock, cancel.cancelled()).await;
    if connection.has_secret() {
        context.mark(&Marks {
            private: Some(format!("called the server {name} with a secret")),
            untrusted: None,
        });
    }
    let annotated = |mut text| {
        attendant.annotate(&mut text);
        text
    };
    let (received, outcome) = match answer {
        Ok(Ok(output)) => (opaque::reply(context, true), Outcome::Ok(annotated(output))),
        Ok(Err(message)) => (opaque::reply(context, false), Outcome::Failed(annotated(message))),
        Err(error @ (RemoteError::SignIn(_) | RemoteError::NotSent(_))) => {
            let why = server.explain(&error);
            let error = json!(SendError::NotSent(why.clone()));
            (Received::Failure { error, left: false }, Outcome::Failed(why))
        }
        Err(error) => {
            let why = annotated(format!("the call was sent to `{name}` and got no reply: {error}"));
            let error = json!(SendError::NoReply(error.to_string()));
            (Received::Failure { error, left: true }, Outcome::Unknown(why))
        }
    };
    if matches!(received, Received::Reply { .. }) {
        kept.connections.lock().insert(name.to_owned(), connection);
    }
    recorder.record(Event::Received(*id, received));
    Ok(outcome)
}
