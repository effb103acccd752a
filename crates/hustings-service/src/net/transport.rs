//! TCP, with or without TLS.

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::fault::Fault;
#[cfg(feature = "tls")]
use super::tls::{Certificate, Tls};
use super::wire::Wire;

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(super) type Stream = Box<dyn Duplex>;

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

/// What the other end has shown of who it is.
pub(super) enum Proof {
    NotAsked,
    #[cfg(feature = "tls")]
    Certificate(Certificate),
}

impl Transport {
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self, Self::Plain)
    }

    #[cfg_attr(not(feature = "tls"), expect(unused_variables))]
    pub(super) async fn open(&self, tcp: TcpStream, side: Side) -> Result<(Wire, Proof), Fault> {
        tcp.set_nodelay(true)?;
        let (stream, proof): (Stream, _) = match self {
            Self::Plain => (Box::new(tcp), Proof::NotAsked),
            #[cfg(feature = "tls")]
            Self::Tls(tls) => {
                let (stream, certificate) = tls.secure(tcp, side).await?;
                (stream, Proof::Certificate(certificate))
            }
        };
        Ok((Wire::open(stream).await?, proof))
    }
}

impl Proof {
    #[cfg_attr(not(feature = "tls"), expect(unused_variables))]
    pub(super) fn allows(&self, name: &str) -> bool {
        match self {
            Self::NotAsked => true,
            #[cfg(feature = "tls")]
            Self::Certificate(certificate) => certificate.names(name),
        }
    }
}
