//! From `host:port` to a TCP connection.

use std::net::SocketAddr;
use std::sync::Arc;
use std::{fmt, io};

use futures::future::{BoxFuture, FutureExt};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;

use super::fault::{Fault, GREETING_TIME, within};
use crate::error::Error;

/// DNS allows no longer name.
const MAX_HOST_BYTES: usize = 255;

type Lookup = BoxFuture<'static, io::Result<Vec<SocketAddr>>>;

/// Turns `host:port` into the addresses to try.
#[derive(Clone)]
pub(crate) struct Resolver(pub(crate) Arc<dyn Fn(String) -> Lookup + Send + Sync>);

impl Default for Resolver {
    fn default() -> Self {
        Self(Arc::new(|address| async { Ok(lookup_host(address).await?.collect()) }.boxed()))
    }
}

impl fmt::Debug for Resolver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Resolver")
    }
}

impl Resolver {
    /// Connects to the first of the addresses that answers.
    pub(super) async fn connect(&self, address: &str) -> Result<TcpStream, Fault> {
        let found = timeout(GREETING_TIME, (self.0)(address.into())).await;
        let found = found.unwrap_or_else(|elapsed| Err(elapsed.into()));
        let mut fault = Fault::Unresolved(io::ErrorKind::NotFound.into());
        for address in found.map_err(Fault::Unresolved)? {
            match within(GREETING_TIME, async { Ok(TcpStream::connect(address).await?) }).await {
                Ok(tcp) => return Ok(tcp),
                Err(latest) => fault = latest,
            }
        }
        Err(fault)
    }
}

/// Refuses what could never resolve. Whether the host exists is a matter for each attempt.
pub(crate) fn checked_address(address: &str) -> Result<&str, Error> {
    let is_odd = |c: char| matches!(c, ':' | '/' | ' ' | '=') || c.is_control();
    let is_host = |host: &str| (1..=MAX_HOST_BYTES).contains(&host.len()) && !host.contains(is_odd);
    let is_named = |(host, port): (&str, &str)| is_host(host) && port.parse::<u16>().is_ok();
    if address.parse::<SocketAddr>().is_ok() || address.rsplit_once(':').is_some_and(is_named) {
        Ok(address)
    } else {
        Err(Error::BadAddress { address: address.into() })
    }
}
