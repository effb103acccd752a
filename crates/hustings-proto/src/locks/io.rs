//! What lock machines send to each other, and what they ask of their drivers.

use std::collections::BTreeSet;

use hustings_algorithms::resource::{Glassware, Resource};

use crate::peer::{LinkId, Name};

/// What travels on a link. `received` counts, with wrapping, the items that this run of the sender
/// has had from this run of the receiver.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LockMessage {
    /// The first message on every link.
    Open,
    /// The answer to `Open`: where the items should go on from.
    Resume {
        received: u32,
    },
    Data {
        received: u32,
        item: Item,
    },
}

/// What one run of a node tells one run of another, in order and once, over however many links.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Item {
    /// The first item. From the two of them, both ends work out who has what.
    Hello {
        height: u64,
        bottles: Vec<Resource>,
    },
    /// A step of the drinking philosophers.
    Drinking {
        height: u64,
        message: Glassware,
    },
    /// Asks for `Flushed`, which arrives behind every bottle that the receiver can spare.
    Flush,
    Flushed,
    /// The sender is stopping, and gives up all that it has.
    Leave,
    /// The answer to `Leave`, once that is stored.
    LeaveAck,
}

/// What the driver must do, in order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum LockEffect {
    /// A link must lose nothing while it is open, so this may not be shed.
    Send(LinkId, LockMessage),
    /// Make this durable in place of the last, then call
    /// [`handle_stored`](super::Locks::handle_stored). No other comes until then.
    Store(Departures),
    /// The session holds its resources, until [`release`](super::Locks::release).
    Granted,
    /// The session of [`try_lock`](super::Locks::try_lock) is over, because of this sharer.
    Refused(Blocker),
}

/// A sharer that a request is waiting for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Blocker {
    pub(crate) name: Name,
    /// Whether there is a link to it. If so, it is probably using a resource or is next in line.
    pub(crate) linked: bool,
}

/// The sharers that stopped cleanly and have not been met since. A node starts with all that it
/// shares with these, and with nothing else. To lose this record is safe; to restore an old one is not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Departures(pub(super) BTreeSet<Name>);

impl Departures {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Name> {
        self.0.iter()
    }
}

impl FromIterator<Name> for Departures {
    fn from_iter<I: IntoIterator<Item = Name>>(names: I) -> Self {
        Self(names.into_iter().collect())
    }
}
