//! Connections to neighbours.

use std::collections::BTreeMap;
use std::task::{Context, Poll};

use futures::stream::BoxStream;
use hustings_proto::{Dialled, Message, Name, Peer, Rejection};
use tokio::sync::mpsc;

/// How a node learns of its links. It empties this queue at every turn, and closes it when it
/// stops. Limiting connections is the sender's job.
pub(crate) type LinkEvents = mpsc::UnboundedSender<LinkEvent>;

pub(crate) enum LinkEvent {
    /// It replaces any other link to a node of that name, so both ends must agree on which is the
    /// newer.
    Opened(Link),
    /// For snapshots, in place of the last.
    Errors(LinkErrors),
}

/// Why the last attempt to reach each of these peers failed.
pub(crate) type LinkErrors = BTreeMap<Name, String>;

/// One end of a connection. While it is open it loses, repeats and reorders nothing but what
/// [`flow`](hustings_proto::flow) allows, though it may fall silent for good.
pub(crate) struct Link {
    /// The node at the far end.
    pub(crate) peer: Peer,
    pub(crate) dialled: Dialled,
    pub(crate) sender: Box<dyn LinkSender>,
    /// It ends when the connection has closed. The node takes each message just as it acts on it,
    /// and drops this soon after the `sender`.
    pub(crate) receiver: BoxStream<'static, Message>,
}

/// The sending half of a [`Link`]. Dropping it closes the connection, after what was sent.
pub(crate) trait LinkSender: Send {
    /// Queues `message` without waiting. After an error the node drops the link.
    fn send(&mut self, message: Message) -> Result<(), Overflow>;

    /// Ready if one more payload of the largest size would be queued and not shed, or if the
    /// connection has closed. The node asks before each of its user's broadcasts and questions.
    fn poll_room(&mut self, cx: &mut Context<'_>) -> Poll<()>;

    /// Closes the connection as a drop does, since the far end does not belong in this cluster.
    /// That can change, so whoever dialled should do so again after a pause.
    fn reject(self: Box<Self>, why: Rejection);
}

/// A link has more waiting on it than it can hold, and none of that may be shed.
#[derive(Debug)]
pub(crate) struct Overflow;
