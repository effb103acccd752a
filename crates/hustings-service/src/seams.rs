//! All that a node needs from the world: links, storage, a clock, and perhaps an outside authority.
//!
//! Fill in [`Parts`] and call [`assemble`](crate::driver::assemble). The in-process
//! [`Cluster`](crate::Cluster) is one such filling.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::future::BoxFuture;
use futures::stream::BoxStream;
use tokio::sync::mpsc::{self, error::TrySendError};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::config::Config;
use crate::lease::{Answer, Request};
use crate::machine::Record;
use crate::message::{Message, Purpose};
use crate::peer::{Name, Peer};
use crate::time::Time;

/// So many messages may wait on a link in each direction.
const LINK_CAPACITY: usize = 4096;

/// What one run of a node is made from.
pub(crate) struct Parts {
    pub(crate) config: Config,
    /// This run's. It must differ from that of every other run under the same name.
    pub(crate) incarnation: u64,
    /// What `storage` held when the run began.
    pub(crate) record: Option<Record>,
    pub(crate) storage: Box<dyn Storage>,
    pub(crate) clock: Arc<dyn Clock>,
    /// Each link as it opens, with the node at its far end. It replaces any other link to a node of
    /// that name, so both ends must agree on which is the newer. The node empties this queue at
    /// every turn, and closes it when it stops; limiting connections is the sender's job.
    pub(crate) links: mpsc::UnboundedReceiver<(Peer, Box<dyn Link>)>,
    /// For snapshots. It may be polled after its end.
    pub(crate) link_errors: BoxStream<'static, LinkErrors>,
    /// Needed exactly when the `config` has no voters.
    pub(crate) authority: Option<Authority>,
    /// The tasks behind the other parts. Once a shutdown has dropped those parts, the tasks have
    /// one lease to send what is left and end. A crash aborts them.
    pub(crate) tasks: JoinSet<()>,
}

/// Why the last attempt to reach each of these peers failed.
pub(crate) type LinkErrors = BTreeMap<Name, String>;

/// One end of a connection. While it is open it loses, repeats and reorders nothing, though it may
/// fall silent for good. Dropping it closes the connection, after what was sent.
pub(crate) trait Link: Send {
    /// Queues `message` without waiting. After an error the node drops the link.
    fn send(&mut self, message: Message) -> Result<(), Broken>;

    /// The next message, or `None` once the connection has closed.
    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<Option<Message>>;
}

/// A link has more waiting on it than it can hold.
#[derive(Debug)]
pub(crate) struct Broken;

/// A [`Link`] made of two bounded queues. The other half of the [`pair`](Self::pair) goes to
/// another node, or to a task that serves a socket.
#[derive(Debug)]
pub(crate) struct Channel {
    pub(crate) outgoing: mpsc::Sender<Message>,
    pub(crate) incoming: mpsc::Receiver<Message>,
}

impl Channel {
    pub(crate) fn pair() -> (Self, Self) {
        let (here, there) = (mpsc::channel(LINK_CAPACITY), mpsc::channel(LINK_CAPACITY));
        (Self { outgoing: there.0, incoming: here.1 }, Self { outgoing: here.0, incoming: there.1 })
    }
}

impl Link for Channel {
    fn send(&mut self, message: Message) -> Result<(), Broken> {
        // Users' payloads must not crowd out the votes.
        if message.purpose() == Purpose::Tree && self.outgoing.capacity() < LINK_CAPACITY / 2 {
            return Ok(());
        }
        match self.outgoing.try_send(message) {
            Err(TrySendError::Full(_)) => Err(Broken),
            // The far end's last messages are still to be read, and its closing comes after them.
            Ok(()) | Err(TrySendError::Closed(_)) => Ok(()),
        }
    }

    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<Option<Message>> {
        self.incoming.poll_recv(cx)
    }
}

/// Where a node keeps its [`Record`].
pub(crate) trait Storage: Send {
    /// Replaces the record, all or nothing, and resolves once the new one would survive a power
    /// cut. There is one write at a time. After a failure the node tries again.
    fn store(&mut self, record: Record) -> BoxFuture<'static, io::Result<()>>;
}

/// A monotonic clock. Leases are only as good as its rate.
pub(crate) trait Clock: Debug + Send + Sync {
    /// Never goes back.
    fn now(&self) -> Time;

    /// When tokio's clock expects this one to read `moment`. Whoever wakes then reads this clock
    /// again, so the estimate bears on promptness alone.
    fn instant(&self, moment: Time) -> Instant {
        Instant::now() + (moment - self.now())
    }
}

/// An outside grantor of the lease, such as etcd, which stands in for all the voters.
///
/// It answers with [`Request::answer`], and may choose the token and the length that it grants to
/// an `Acquire`. A refused `Renew` ends the leadership at once. A `Release` has no answer, and
/// carries the token that was asked for if no grant had arrived. Requests that find the queue full
/// are dropped, and any request may go unanswered: the node asks again.
#[derive(Debug)]
pub(crate) struct Authority {
    pub(crate) requests: mpsc::Sender<Request>,
    pub(crate) rulings: mpsc::Receiver<Ruling>,
}

/// What an [`Authority`] has to say.
#[derive(Debug)]
#[cfg_attr(not(feature = "etcd"), expect(dead_code, reason = "etcd is the only authority"))]
pub(crate) enum Ruling {
    Answer(Answer),
    /// It grants leases of this length, whatever is asked for.
    Length(Duration),
    /// Why it cannot be used, or that it can be again.
    Trouble(Option<String>),
}
