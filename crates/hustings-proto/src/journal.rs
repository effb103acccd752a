//! Holds each answer back until the version of the record that it depends on is safely on disk.

use std::collections::VecDeque;
use std::time::Duration;

use crate::message::Body;
use crate::outbox::{Outbox, To};
use crate::peer::Peer;
use crate::time::Time;

/// While the disk is stuck, at most this many answers wait. The oldest are dropped, since their
/// askers have moved on.
const MAX_HELD: usize = 16 * 1024;

/// The record is written whole, so with thousands of sessions one write after another would take up the
/// processor. After each write, the next waits a millisecond for every so many slots.
const SLOTS_PER_PAUSE: usize = 128;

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
    /// No write begins before then.
    paused_until: Time,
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

    /// When to store the record: once it has changed, and the last write and its pause are over.
    pub(crate) fn wake_at(&self) -> Time {
        let is_due = self.written == self.durable && self.latest > self.written;
        if is_due { self.paused_until } else { Time::NEVER }
    }

    /// Whether to store the record now, which has this many `slots`.
    pub(crate) fn begin_write(&mut self, now: Time, slots: usize) -> bool {
        let is_due = now >= self.wake_at();
        if is_due {
            self.written = self.latest;
            self.paused_until = now + Duration::from_millis((slots / SLOTS_PER_PAUSE) as u64);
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
