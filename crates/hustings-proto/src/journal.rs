//! Durable before sent: the versions of the record, and the answers that wait for them.

use std::collections::VecDeque;

use crate::message::Body;
use crate::outbox::{Outbox, To};
use crate::peer::Peer;

/// While the disk is stuck, at most this many answers wait. The oldest are dropped, since their
/// askers have moved on.
const MAX_HELD: usize = 16 * 1024;

/// A version of the record. Each includes all changes of the ones before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(u64);

#[derive(Debug, Default)]
pub(crate) struct Journal {
    /// The latest version that was handed out to be stored.
    written: Version,
    durable: Version,
    /// The version that will hold all changes so far.
    latest: Version,
    held: VecDeque<(Version, Peer, Body)>,
}

impl Journal {
    /// Notes a change to the record, and returns the version that will hold it.
    pub(crate) fn change(&mut self) -> Version {
        self.latest = Version(self.written.0 + 1);
        self.latest
    }

    pub(crate) fn latest(&self) -> Version {
        self.latest
    }

    pub(crate) fn is_durable(&self, version: Version) -> bool {
        version <= self.durable
    }

    /// Posts `answer` once `version` is durable. No vote or promise leaves by another way.
    pub(crate) fn answer(&mut self, version: Version, to: Peer, answer: Body, out: &mut Outbox) {
        if self.is_durable(version) {
            return out.post(To::Peer(to), answer);
        }
        if self.held.len() == MAX_HELD {
            self.held.pop_front();
        }
        self.held.push_back((version, to, answer));
    }

    /// Whether to store the record now: it has changed, and the last write is done.
    pub(crate) fn begin_write(&mut self) -> bool {
        let is_due = self.written == self.durable && self.latest > self.written;
        if is_due {
            self.written = self.latest;
        }
        is_due
    }

    pub(crate) fn handle_stored(&mut self, out: &mut Outbox) {
        self.durable = self.written;
        for (version, to, answer) in std::mem::take(&mut self.held) {
            self.answer(version, to, answer, out);
        }
    }
}
