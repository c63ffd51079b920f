//! Name resolution and TLS, with a fake resolver that points at servers on loopback.

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio_rustls::TlsAcceptor;

use super::*;
use crate::net::address::tests::Fake;

const REPLY: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";
const BRIEF: Duration = Duration::from_millis(50);

/// Serves one connection and gives the head of the request that came on it.
async fn serve(tls: Option<TlsAcceptor>, reply: &'static str) -> (u16, JoinHandle<String>) {
    async fn answer(mut stream: impl AsyncRead + AsyncWrite + Unpin, reply: &str) -> String {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head.push(stream.read_u8().await.unwrap().into());
        }
        stream.write_all(reply.as_bytes()).await.unwrap();
        let _hung_up = stream.read_u8().await;
        head
    }
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let task = tokio::spawn(async move {
        let (stream, _) = listener.accept().await.unwrap();
        let Some(tls) = tls else { return answer(stream, reply).await };
        let Ok(stream) = tls.accept(stream).await else { return String::new() };
        answer(stream, reply).await
    });
    (port, task)
}

/// An egress that trusts one certificate, for `shop.test`, and a server's side of it.
fn shop() -> (Egress, TlsAcceptor) {
    drop(client_builder());
    let identity = rcgen::generate_simple_self_signed(["shop.test".to_owned()]).unwrap();
    let key = identity.signing_key.serialize_der().try_into().unwrap();
    let provider = Arc::clone(rustls::crypto::CryptoProvider::get_default().unwrap());
    let config = rustls::ServerConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![identity.cert.der().clone()], key).unwrap();
    let root = reqwest::Certificate::from_der(identity.cert.der()).unwrap();
    let builder = move || client_builder().tls_certs_only([root.clone()]);
    (Egress::with(Arc::new(Fake(&["127.0.0.1"])), builder), Arc::new(config).into())
}

fn get(url: &str) -> Request {
    Request { method: "GET".into(), url: url.parse().unwrap(), headers: vec![], body: vec![] }
}

fn granted(request: &Request) -> Outgoing<'_> {
    Outgoing {
        request,
        private_address: true,
        idempotency_key: None,
        secrets: &[],
        body_mb: 1,
        first_byte: IDLE_TIMEOUT,
        between_bytes: IDLE_TIMEOUT,
    }
}

#[tokio::test]
async fn a_name_at_a_private_address_is_refused_even_after_a_granted_request_to_it() {
    let (egress, _) = shop();
    let (port, _server) = serve(None, REPLY).await;
    let request = get(&format!("http://shop.test:{port}/"));
    assert_eq!(egress.send(&granted(&request)).await.unwrap().body, "ok");
    let refused = egress.send(&Outgoing { private_address: false, ..granted(&request) }).await;
    assert_eq!(refused, Err(forbidden(&request.url)));
}

#[tokio::test]
async fn a_secret_crosses_tls_only_to_a_server_that_proves_its_name() {
    let (egress, tls) = shop();
    for (host, proven) in [("shop.test", true), ("other.test", false)] {
        let (port, server) = serve(Some(tls.clone()), REPLY).await;
        let origin = format!("https://{host}:{port}");
        let secret = Secret::new(origin.parse().unwrap(), "X-Key", "{}", "hunter22".into());
        let (request, secrets) = (get(&origin), [secret.unwrap()]);
        let reply = egress.send(&Outgoing { secrets: &secrets, ..granted(&request) }).await;
        match reply {
            Ok(reply) => assert!(proven && reply.with_secret),
            Err(SendError::NotSent(why)) => {
                assert!(!proven && why.contains("certificate"), "{why}")
            }
            Err(other) => panic!("{other:?}"),
        }
        assert_eq!(server.await.unwrap().contains("x-key: hunter22\r\n"), proven);
    }
}

#[tokio::test]
async fn a_server_that_falls_silent_is_given_up_on() {
    let (egress, _) = shop();
    let (port, _server) = serve(None, "").await;
    let request = get(&format!("http://shop.test:{port}/"));
    let reply = egress.send(&Outgoing { first_byte: BRIEF, ..granted(&request) }).await;
    assert_eq!(reply, Err(SendError::NoReply("nothing arrived for 50ms".into())));

    let (port, _server) = serve(None, REPLY.trim_end_matches('k')).await;
    let request = get(&format!("http://shop.test:{port}/"));
    let reply = egress.send(&Outgoing { between_bytes: BRIEF, ..granted(&request) }).await;
    let expected = "the server answered 200, but nothing arrived for 50ms";
    assert_eq!(reply, Err(SendError::BadBody(expected.into())));
}
