//! Binds `wasi:http` to a call's requests.

use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi_http::p2::bindings::http::types::{HostOutgoingRequest, Method, OutgoingRequest};
use wasmtime_wasi_http::{
    Error as GuestError, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks,
    WasiHttpView,
};

use super::{MAX_HEADER_BYTES, Requests};
use crate::Ruling;

/// The name under which wasmtime-wasi-http links its types.
const TYPES: &str = "wasi:http/types@0.2.12";

/// The longest method, and the longest host with its port.
pub(crate) const MAX_NAME_BYTES: usize = 300;

/// The most bytes in one write to a body. Until its turn, a body holds two of them.
const CHUNK_BYTES: usize = 16 * 1024;

/// Adds `wasi:http`, and none of the interfaces that it builds on.
pub(crate) fn add_to_linker<T: WasiHttpView + 'static>(
    linker: &mut Linker<T>,
) -> wasmtime::Result<()> {
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)?;
    let bounded = bound_names(linker.allow_shadowing(true));
    linker.allow_shadowing(false);
    bounded
}

/// Replaces the two setters that would keep a text of any length in the host's memory.
fn bound_names<T: WasiHttpView + 'static>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    let mut types = linker.instance(TYPES)?;
    types.func_wrap(
        "[method]outgoing-request.set-method",
        |mut store, (request, method): (Resource<OutgoingRequest>, Method)| {
            if matches!(&method, Method::Other(name) if name.len() > MAX_NAME_BYTES) {
                return Ok((Err(()),));
            }
            Ok((store.data_mut().http().set_method(request, method)?,))
        },
    )?;
    types.func_wrap(
        "[method]outgoing-request.set-authority",
        |mut store, (request, authority): (Resource<OutgoingRequest>, Option<String>)| {
            if authority.as_ref().is_some_and(|name| name.len() > MAX_NAME_BYTES) {
                return Ok((Err(()),));
            }
            Ok((store.data_mut().http().set_authority(request, authority)?,))
        },
    )
}

/// The network state of one call. Dropping it stops whatever is under way.
///
/// Drop it before the call's resource table, which holds the bodies that are still being written.
pub(crate) struct Net {
    ctx: WasiHttpCtx,
    hooks: Hooks,
}

struct Hooks(Requests);

impl Net {
    pub(crate) fn new(requests: Requests) -> Self {
        let mut ctx = WasiHttpCtx::new();
        // Past this the guest traps, so a little too much is left for a refusal that it can handle.
        ctx.set_field_size_limit(MAX_HEADER_BYTES * 3 / 2);
        Self { ctx, hooks: Hooks(requests) }
    }

    pub(crate) fn view<'a>(&'a mut self, table: &'a mut ResourceTable) -> WasiHttpCtxView<'a> {
        WasiHttpCtxView { ctx: &mut self.ctx, hooks: &mut self.hooks, table }
    }

    /// See [`Requests::settle`].
    pub(crate) async fn settle(&mut self) -> Ruling {
        self.hooks.0.settle().await
    }
}

impl Drop for Net {
    fn drop(&mut self) {
        self.hooks.0.stop();
    }
}

type Pending<T> = Box<dyn Future<Output = Result<T, GuestError>> + Send>;

impl WasiHttpHooks for Hooks {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        let answer = self.0.queue().send(request, options.unwrap_or_default());
        Box::new(async move { Ok((answer.await?, Box::new(async { Ok(()) }) as Pending<()>)) })
    }

    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        CHUNK_BYTES
    }
}
