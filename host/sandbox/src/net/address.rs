//! Keeps a guest away from addresses that are not on the public internet.

use std::error::Error;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;

use ipnet::{Ipv4Net, Ipv6Net};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

const fn v4([a, b, c, d]: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, d), prefix)
}

const fn v6([a, b]: [u16; 2], prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

const SPECIAL_V4: [Ipv4Net; 16] = [
    v4([0, 0, 0, 0], 8),        // this network
    v4([10, 0, 0, 0], 8),       // private
    v4([100, 64, 0, 0], 10),    // carrier-grade NAT
    v4([127, 0, 0, 0], 8),      // loopback
    v4([168, 63, 129, 16], 32), // Azure's channel from a machine to its host
    v4([169, 254, 0, 0], 16),   // link-local, with most clouds' metadata
    v4([172, 16, 0, 0], 12),    // private
    v4([192, 0, 0, 0], 24),     // protocol assignments
    v4([192, 0, 2, 0], 24),     // documentation
    v4([192, 88, 99, 0], 24),   // 6to4 relays
    v4([192, 168, 0, 0], 16),   // private
    v4([198, 18, 0, 0], 15),    // benchmarking
    v4([198, 51, 100, 0], 24),  // documentation
    v4([203, 0, 113, 0], 24),   // documentation
    v4([224, 0, 0, 0], 4),      // multicast
    v4([240, 0, 0, 0], 4),      // reserved, and broadcast
];

/// All other IPv6 space is local, multicast or unassigned.
const GLOBAL_V6: Ipv6Net = v6([0x2000, 0], 3);

const SPECIAL_V6: [Ipv6Net; 3] = [
    v6([0x2001, 0], 23),     // protocol assignments, with Teredo
    v6([0x2001, 0xdb8], 32), // documentation
    v6([0x3fff, 0], 20),     // documentation
];

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|range| range.contains(&address)),
        IpAddr::V6(address) => {
            let embeds_public = |high: u16, low: u16| {
                is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into())
            };
            let global = GLOBAL_V6.contains(&address)
                && !SPECIAL_V6.iter().any(|range| range.contains(&address));
            match address.segments() {
                // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
                [0, 0, 0, 0, 0, 0xffff, high, low]
                | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
                | [0x2002, high, low, ..] => embeds_public(high, low),
                // So does ISATAP, under any prefix.
                [.., 0 | 0x200, 0x5efe, high, low] => global && embeds_public(high, low),
                _ => global,
            }
        }
    }
}

/// Whether `url` spells out an address that is not public. No resolver sees those.
pub(super) fn is_private_literal(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
        Some(Host::Domain(_)) | None => false,
    }
}

/// A name has no public address.
#[derive(Debug, thiserror::Error)]
#[error("the name has no public address")]
pub(super) struct NotPublic;

/// Passes on only public addresses. The client dials exactly those, so a name cannot change its
/// answer between the check and the connection.
pub(super) struct PublicOnly(pub(super) Arc<dyn Resolve>);

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        let lookup = self.0.resolve(name);
        Box::pin(async move {
            let mut public = lookup.await?.filter(|found| is_public(found.ip())).peekable();
            public.peek().ok_or(NotPublic)?;
            Ok(Box::new(public) as Addrs)
        })
    }
}

/// The system's resolver.
pub(super) struct System;

impl Resolve for System {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let name = name.as_str();
            // A secret may go to `localhost` unencrypted, so no name server gets to move it.
            let found = if name.trim_end_matches('.').rsplit('.').next() == Some("localhost") {
                vec![(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()]
            } else {
                tokio::net::lookup_host((name, 0)).await?.collect::<Vec<SocketAddr>>()
            };
            Ok::<Addrs, Box<dyn Error + Send + Sync>>(Box::new(found.into_iter()))
        })
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Answers every name with these addresses.
    pub(in crate::net) struct Fake(pub(in crate::net) &'static [&'static str]);

    impl Resolve for Fake {
        fn resolve(&self, _: Name) -> Resolving {
            let found = self.0.iter().map(|ip| SocketAddr::new(ip.parse().unwrap(), 0));
            Box::pin(async move { Ok(Box::new(found) as Addrs) })
        }
    }

    #[test]
    fn special_ranges_are_not_public() {
        let addresses = "0.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.9.9.9 168.63.129.16
            169.254.169.254 172.16.0.0 172.31.255.255 192.0.0.192 192.0.2.1 192.88.99.1 192.168.1.1
            198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 255.255.255.255
            :: ::1 100::1 fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1 2001::1 2001:2::1
            2001:db8::1 3fff::1 5f00::1 64:ff9b:1::1 ::8.8.8.8 ::ffff:0:10.0.0.1";
        for address in addresses.split_whitespace() {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn their_neighbours_are() {
        let addresses = "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 128.0.0.0
            172.15.255.255 172.32.0.0 192.0.1.1 198.20.0.0 223.255.255.255 2001:200::1 2a00::1";
        for address in addresses.split_whitespace() {
            assert!(is_public(address.parse().unwrap()), "{address}");
        }
    }

    #[test]
    fn an_ipv6_form_is_as_public_as_the_ipv4_address_inside() {
        for form in ["::ffff:X", "64:ff9b::X", "2002:X::1", "2a00::5efe:X", "2a00::200:5efe:X"] {
            let public = |inner| is_public(form.replace('X', inner).parse().unwrap());
            assert!(public("b00:1") && !public("a00:1") && !public("7f00:1"), "{form}");
        }
    }

    #[test]
    fn a_literal_is_judged_however_it_is_spelled() {
        let private = |host| is_private_literal(&format!("http://{host}/").parse().unwrap());
        for host in ["2130706433", "0x7f.1", "0177.0.0.1", "127.1.", "0", "[::ffff:127.0.0.1]"] {
            assert!(private(host), "{host}");
        }
        assert!(!private("11.0.0.1") && !private("shop.example"));
    }

    #[tokio::test]
    async fn the_resolver_passes_on_only_public_addresses() {
        let resolve = |found| PublicOnly(Arc::new(Fake(found))).resolve("a.test".parse().unwrap());
        let mixed = resolve(&["10.0.0.1", "11.0.0.1", "::1"]).await.unwrap();
        assert_eq!(mixed.map(|found| found.ip().to_string()).collect::<Vec<_>>(), ["11.0.0.1"]);
        assert!(resolve(&["10.0.0.1", "::1"]).await.err().unwrap().is::<NotPublic>());
    }
}
