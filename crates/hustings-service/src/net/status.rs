//! Asking a node in another process what it sees.

use super::fault::{Fault, within};
use super::handshake::{GREETING_TIME, Greeting};
use super::transport::{Side, Transport};
use super::{Resolver, checked_address};
use crate::snapshot::View;
use crate::{Error, Snapshot, runtime};

/// Asks the node that listens at `address`, as `host:port`, what it sees.
///
/// Neither asking nor cancelling has any effect on the node.
///
/// # Errors
/// [`Error::NoRuntime`], [`Error::BadAddress`], or [`Error::NoStatus`] with the reason. A silent
/// node has five seconds.
pub async fn status(address: impl ToString) -> Result<Snapshot, Error> {
    ask(address.to_string(), Transport::Plain).await
}

/// Like [`status`], for a node that uses TLS. The certificate in `tls` may be for any name.
///
/// # Errors
/// As for [`status`].
#[cfg(feature = "tls")]
pub async fn status_tls(address: impl ToString, tls: &super::Tls) -> Result<Snapshot, Error> {
    ask(address.to_string(), Transport::Tls(tls.clone())).await
}

async fn ask(address: String, transport: Transport) -> Result<Snapshot, Error> {
    runtime::with_sockets()?;
    let failed =
        |fault: Fault| Error::NoStatus { address: address.clone(), reason: fault.to_string() };
    let tcp = Resolver::default().connect(checked_address(&address)?).await.map_err(failed)?;
    let asked = within(GREETING_TIME, async {
        let (mut wire, proof) = transport.open(tcp, Side::Dialler).await?;
        wire.writer.send(&Greeting::Status).await?;
        wire.reader.trust();
        let view: View = wire.reader.receive().await?;
        if proof.allows(&view.name) {
            Ok(Snapshot(view))
        } else {
            Err(Fault::Uncertified(view.name))
        }
    });
    asked.await.map_err(failed)
}
