//! Calls on a node in another process.

use super::fault::{Fault, GREETING_TIME, shown, within};
use super::resolver::{Resolver, checked_address};
use super::schema::{ChangeVoters, Drain, Greeting, GreetingKind};
use super::schema::{Outcome, OutcomeKind, Status, Verb};
#[cfg(feature = "tls")]
use super::tls::Tls;
use super::transport::{Side, Socket, Transport};
use crate::error::Error;
use crate::runtime;
use crate::snapshot::{Snapshot, View};

/// Asks the node that listens at `address`, as `host:port`, what it sees.
///
/// # Errors
/// As for [`Remote::status`].
pub async fn status(address: impl ToString) -> Result<Snapshot, Error> {
    Remote::new(address).status().await
}

/// Like [`status`], for a node that uses TLS. The certificate in `tls` may be for any name.
///
/// # Errors
/// As for [`Remote::status`].
#[cfg(feature = "tls")]
pub async fn status_tls(address: impl ToString, tls: &Tls) -> Result<Snapshot, Error> {
    Remote::new(address).tls(tls.clone()).status().await
}

/// A node in another process, for an operator's calls. Each call is a connection of its own.
///
/// The calls that change the voters are those of [`Node`](crate::Node). Cancelling one does not
/// take the change back. They fail with [`Error::RemoteChange`], which has the reason.
///
/// ```no_run
/// # async fn grow() -> Result<(), hustings_service::Error> {
/// hustings_service::Remote::new("localhost:7401").add_voters(["d"]).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Remote {
    address: String,
    transport: Transport,
}

impl Remote {
    /// The node that listens at `address`, as `host:port`.
    pub fn new(address: impl ToString) -> Self {
        Self { address: address.to_string(), transport: Transport::Plain }
    }

    /// For a node that uses TLS. Any certificate of its authority may ask for the status, but only
    /// a voter's may change the voters. To drain the node takes a voter's, or its own.
    #[cfg(feature = "tls")]
    pub fn tls(self, tls: Tls) -> Self {
        Self { transport: Transport::Tls(tls), ..self }
    }

    /// What the node sees. Neither asking nor cancelling has any effect on it.
    ///
    /// # Errors
    /// [`Error::NoRuntime`], [`Error::BadAddress`], or [`Error::NoStatus`] with the reason. A silent
    /// node has five seconds.
    pub async fn status(&self) -> Result<Snapshot, Error> {
        self.check()?;
        let asked = async {
            let mut socket = self.call(GreetingKind::Status(())).await?;
            socket.framed.reader.trust();
            let status: Status = within(GREETING_TIME, socket.framed.reader.receive()).await?;
            match View::from(status) {
                view if socket.credentials.allow(&view.name) => Ok(Snapshot(view)),
                view => Err(Fault::Uncertified(view.name)),
            }
        };
        let address = self.address.clone();
        asked.await.map_err(|fault| Error::NoStatus { address, reason: fault.to_string() })
    }

    /// Makes just `names` the voters.
    pub async fn set_voters(
        &self,
        names: impl IntoIterator<Item: Into<String>>,
    ) -> Result<(), Error> {
        self.change(Verb::Set, names, 0).await
    }

    /// Makes `names` voters too.
    pub async fn add_voters(
        &self,
        names: impl IntoIterator<Item: Into<String>>,
    ) -> Result<(), Error> {
        self.change(Verb::Add, names, 0).await
    }

    /// Takes `names` out of the voters.
    pub async fn remove_voters(
        &self,
        names: impl IntoIterator<Item: Into<String>>,
    ) -> Result<(), Error> {
        self.change(Verb::Remove, names, 0).await
    }

    /// Founds the cluster anew with `names` as its voters and tokens above `token_floor`, once a
    /// majority of the old voters is stopped for good.
    pub async fn recover_voters(
        &self,
        names: impl IntoIterator<Item: Into<String>>,
        token_floor: u64,
    ) -> Result<(), Error> {
        self.change(Verb::Recover, names, token_floor).await
    }

    async fn change(
        &self,
        verb: Verb,
        names: impl IntoIterator<Item: Into<String>>,
        token_floor: u64,
    ) -> Result<(), Error> {
        self.check()?;
        let failed = |reason| Error::RemoteChange { address: self.address.clone(), reason };
        let names = names.into_iter().map(Into::into).collect();
        let greeting =
            GreetingKind::ChangeVoters(ChangeVoters { verb: verb.into(), names, token_floor });
        let in_doubt = "a change that was begun may yet be finished, so look at the voters";
        self.order(greeting, in_doubt).await.map_err(failed)
    }

    /// As [`Node::drain`](crate::Node::drain). It fails with [`Error::RemoteOrder`].
    pub async fn drain(&self) -> Result<(), Error> {
        self.tell("drain", GreetingKind::Drain(Drain { undo: false, successor: None })).await
    }

    /// As [`Node::drain_to`](crate::Node::drain_to).
    pub async fn drain_to(&self, successor: &str) -> Result<(), Error> {
        let drain = Drain { undo: false, successor: Some(successor.into()) };
        self.tell("drain", GreetingKind::Drain(drain)).await
    }

    /// As [`Node::undrain`](crate::Node::undrain).
    pub async fn undrain(&self) -> Result<(), Error> {
        self.tell("undrain", GreetingKind::Drain(Drain { undo: true, successor: None })).await
    }

    /// Has the node release the `leases` of a [`Release`](crate::Release).
    #[cfg(feature = "watchdog")]
    #[doc(hidden)]
    pub async fn release(&self, leases: &[u8]) -> Result<(), Error> {
        let leases = <super::schema::Leases as prost::Message>::decode(leases).unwrap_or_default();
        self.tell("release a lease through", GreetingKind::Release(leases)).await
    }

    async fn tell(&self, what: &'static str, greeting: GreetingKind) -> Result<(), Error> {
        self.check()?;
        let done =
            self.order(greeting, "it may have carried out the order, so look at its status").await;
        done.map_err(|reason| Error::RemoteOrder { what, address: self.address.clone(), reason })
    }

    /// The error is the reason, with the advice `in_doubt` if the node fell silent.
    async fn order(&self, greeting: GreetingKind, in_doubt: &str) -> Result<(), String> {
        let mut socket = self.call(greeting).await.map_err(|fault| fault.to_string())?;
        loop {
            match within(GREETING_TIME, socket.framed.reader.receive()).await {
                Ok(Outcome { kind: None }) => {}
                Ok(Outcome { kind: Some(OutcomeKind::Done(())) }) => return Ok(()),
                Ok(Outcome { kind: Some(OutcomeKind::Failed(why)) }) => return Err(shown(&why)),
                Err(fault) => return Err(format!("{fault}; {in_doubt}")),
            }
        }
    }

    fn check(&self) -> Result<(), Error> {
        runtime::with_sockets()?;
        checked_address(&self.address).map(drop)
    }

    async fn call(&self, greeting: GreetingKind) -> Result<Socket, Fault> {
        let tcp = Resolver::default().connect(&self.address).await?;
        let greeted = within(GREETING_TIME, async {
            let mut socket = self.transport.open(tcp, Side::Dialler).await?;
            socket.framed.writer.send(&Greeting { kind: Some(greeting) }).await?;
            Ok(socket)
        });
        greeted.await
    }
}
