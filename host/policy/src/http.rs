//! HTTP grants and origins, as the config writes them.

mod grant;
mod origin;

pub use grant::HttpGrant;
pub(crate) use grant::is_method;
pub use origin::Origin;
pub(crate) use origin::{host_of, is_web, origin_of};
