//! `wasi:sockets`, for guests whose runtime imports it. No socket is ever made, no name looked up.

use std::sync::Arc;

use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime::{Error, Result, bail};
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::{self, ResolveAddressStream};
use wasmtime_wasi::p2::bindings::sockets::network::{self, ErrorCode, IpAddress, IpAddressFamily};
use wasmtime_wasi::p2::bindings::sockets::{
    instance_network, tcp, tcp_create_socket, udp, udp_create_socket,
};
use wasmtime_wasi::p2::{DynPollable, Network, SocketError, SocketResult, TcpSocket, UdpSocket};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsView};

use super::Host;
use crate::runtime::message::{Broker, Request, SocketUse};

/// Refuses the three functions that every use of a socket starts with.
pub(super) struct Sockets(pub Arc<dyn Broker>);

pub(super) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    type Refusing = HasSelf<Sockets>;
    tcp_create_socket::add_to_linker::<_, Refusing>(linker, |host| &mut host.sockets)?;
    udp_create_socket::add_to_linker::<_, Refusing>(linker, |host| &mut host.sockets)?;
    ip_name_lookup::add_to_linker::<_, Refusing>(linker, |host| &mut host.sockets)?;
    // The rest can do nothing without a socket.
    network::add_to_linker::<_, WasiSockets>(linker, &Default::default(), Host::sockets)?;
    instance_network::add_to_linker::<_, WasiSockets>(linker, Host::sockets)?;
    tcp::add_to_linker::<_, WasiSockets>(linker, Host::sockets)?;
    udp::add_to_linker::<_, WasiSockets>(linker, Host::sockets)
}

impl Sockets {
    fn refuse<T>(&self, attempt: SocketUse) -> SocketResult<T> {
        self.0.tell(Request::Socket(attempt));
        Err(ErrorCode::AccessDenied.into())
    }
}

impl tcp_create_socket::Host for Sockets {
    fn create_tcp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<TcpSocket>> {
        self.refuse(SocketUse::Tcp)
    }
}

impl udp_create_socket::Host for Sockets {
    async fn create_udp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<UdpSocket>> {
        self.refuse(SocketUse::Udp)
    }
}

impl ip_name_lookup::Host for Sockets {
    fn resolve_addresses(
        &mut self,
        _: Resource<Network>,
        name: String,
    ) -> SocketResult<Resource<ResolveAddressStream>> {
        self.refuse(SocketUse::Lookup(name))
    }
}

// The bindings demand what follows, though no guest can hold a handle that would lead to it.

impl ip_name_lookup::HostResolveAddressStream for Sockets {
    fn resolve_next_address(
        &mut self,
        _: Resource<ResolveAddressStream>,
    ) -> SocketResult<Option<IpAddress>> {
        Err(ErrorCode::AccessDenied.into())
    }

    fn subscribe(&mut self, _: Resource<ResolveAddressStream>) -> Result<Resource<DynPollable>> {
        bail!("no lookup is under way")
    }

    fn drop(&mut self, _: Resource<ResolveAddressStream>) -> Result<()> {
        Ok(())
    }
}

impl network::Host for Sockets {
    fn convert_error_code(&mut self, error: SocketError) -> Result<ErrorCode> {
        error.downcast()
    }

    fn network_error_code(&mut self, _: Resource<Error>) -> Result<Option<ErrorCode>> {
        Ok(None)
    }
}

impl network::HostNetwork for Sockets {
    fn drop(&mut self, _: Resource<Network>) -> Result<()> {
        Ok(())
    }
}
