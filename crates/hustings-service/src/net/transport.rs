//! TCP, with or without TLS.

use std::net::IpAddr;

use tokio::net::TcpStream;

use super::fault::Fault;
use super::framing::{Framed, Stream};
#[cfg(feature = "tls")]
use super::tls::{Certificate, Tls};

#[derive(Clone, Debug, Default)]
pub(crate) enum Transport {
    #[default]
    Plain,
    #[cfg(feature = "tls")]
    Tls(Tls),
}

/// Which end of a connection this is.
#[derive(Clone, Copy, Debug)]
pub(super) enum Side {
    Dialler,
    Listener,
}

/// A connection on which preambles have been exchanged.
pub(super) struct Socket {
    pub(super) framed: Framed,
    pub(super) credentials: Credentials,
    /// Of the other end.
    pub(super) ip: IpAddr,
}

/// What the other end has shown of who it is.
pub(super) enum Credentials {
    NotAsked,
    #[cfg(feature = "tls")]
    Certificate(Certificate),
}

impl Transport {
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self, Self::Plain)
    }

    #[cfg_attr(not(feature = "tls"), expect(unused_variables))]
    pub(super) async fn open(&self, tcp: TcpStream, side: Side) -> Result<Socket, Fault> {
        tcp.set_nodelay(true)?;
        let ip = tcp.peer_addr()?.ip().to_canonical();
        let (stream, credentials): (Stream, _) = match self {
            Self::Plain => (Box::new(tcp), Credentials::NotAsked),
            #[cfg(feature = "tls")]
            Self::Tls(tls) => {
                let (stream, certificate) = match side {
                    Side::Dialler => tls.connect(tcp).await?,
                    Side::Listener => tls.accept(tcp).await?,
                };
                (stream, Credentials::Certificate(certificate))
            }
        };
        Ok(Socket { framed: Framed::open(stream).await?, credentials, ip })
    }
}

impl Credentials {
    /// Whether the other end may go by `name`.
    #[cfg_attr(not(feature = "tls"), expect(unused_variables))]
    pub(super) fn allow(&self, name: &str) -> bool {
        match self {
            Self::NotAsked => true,
            #[cfg(feature = "tls")]
            Self::Certificate(certificate) => certificate.names(name),
        }
    }
}
