//! Keeping a link to each listed peer.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, io};

use futures::future::{BoxFuture, FutureExt};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{Instant, sleep, timeout};

use super::Endpoint;
use super::fault::{Fault, within};
use super::handshake::{GREETING_TIME, Greeting};
use super::hello::Hello;
use super::pump::Connection;
use super::transport::Side;
use crate::Error;
use crate::peer::Name;

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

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
    let is_host = |host: &str| !host.is_empty() && !host.contains([':', '/', ' ']);
    let is_named = |(host, port): (&str, &str)| is_host(host) && port.parse::<u16>().is_ok();
    if address.parse::<SocketAddr>().is_ok() || address.rsplit_once(':').is_some_and(is_named) {
        Ok(address)
    } else {
        Err(Error::BadAddress { address: address.into() })
    }
}

/// Dials `name` whenever there is no link to it, until the node stops.
pub(super) async fn keep_linked(
    endpoint: Arc<Endpoint>,
    name: Name,
    address: String,
    resolver: Resolver,
) {
    let mut pause = Duration::ZERO;
    loop {
        let attempt = endpoint.while_running(async {
            // At random, so that nodes that failed together do not try again together.
            sleep(pause.mul_f64(rand::random_range(0.5..=1.0))).await;
            endpoint.seats.vacancy(&name).await;
            endpoint.dial(&name, resolver.connect(&address).await?).await
        });
        let Some(outcome) = attempt.await else { return };
        pause = (2 * pause).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        match outcome {
            Ok(connection) => {
                let opened = Instant::now();
                endpoint.pump(connection).await;
                if opened.elapsed() > LONGEST_PAUSE {
                    pause = FIRST_PAUSE;
                }
            }
            Err(fault) if fault.is_routine() => {}
            Err(fault) => endpoint.report(&name, format!("{address}: {fault}")),
        }
    }
}

impl Endpoint {
    async fn dial(&self, name: &Name, tcp: TcpStream) -> Result<Connection, Fault> {
        let greeted = within(GREETING_TIME, async {
            let (mut wire, proof) = self.transport.open(tcp, Side::Dialler).await?;
            wire.writer.send(&Greeting::Node(self.hello.clone())).await?;
            let theirs: Hello = wire.reader.receive().await?;
            Ok((wire, proof, theirs))
        });
        let (wire, proof, theirs) = greeted.await?;
        self.hello.check(&theirs)?;
        if theirs.from.name != *name {
            return Err(Fault::WrongNode { found: theirs.from.name, expected: name.clone() });
        }
        self.agree(wire, &proof, theirs).await
    }

    /// Tells watchers and the log why `name` cannot be reached, unless they know.
    fn report(&self, name: &Name, error: String) {
        let is_news = self.errors.send_if_modified(|errors| {
            errors.insert(name.clone(), error.clone()).is_none_or(|known| known != error)
        });
        if is_news {
            self.neighbour_log.pass(|| tracing::warn!(peer = %name, "no link to {error}"));
        }
    }
}
