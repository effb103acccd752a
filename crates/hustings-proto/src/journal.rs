//! Durable before sent: what must be stored, and the votes that wait for it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::config::Voters;
use crate::lease::{Answer, Ballot};
use crate::locks::Departures;
use crate::peer::Peer;

/// While the disk is stuck, so many votes wait. Older ones are dropped: their askers have moved on.
const MAX_HELD: usize = 1024;

/// All that a node keeps across restarts. It is always written whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) voters: Voters,
    pub(crate) ballot: Ballot,
    pub(crate) departures: Departures,
}

/// Numbers the versions of the record.
#[derive(Debug, Default)]
pub(super) struct Journal {
    /// The latest version that was handed out to be stored.
    written: u64,
    durable: u64,
    /// Whether there are changes beyond `written`.
    dirty: bool,
    /// The first version that holds the ballot as it stands.
    ballot: u64,
    held: VecDeque<(u64, Peer, Answer)>,
}

impl Journal {
    /// Notes a change to the record, and returns the version that will hold it.
    pub(super) fn change(&mut self) -> u64 {
        self.dirty = true;
        self.written + 1
    }

    pub(super) fn change_ballot(&mut self) {
        self.ballot = self.change();
    }

    /// Keeps `answer` until the ballot as it stands is durable. No vote leaves by another way.
    pub(super) fn hold(&mut self, to: Peer, answer: Answer) {
        if self.held.len() == MAX_HELD {
            self.held.pop_front();
        }
        self.held.push_back((self.ballot, to, answer));
    }

    /// The next vote that may be sent.
    pub(super) fn poll_vote(&mut self) -> Option<(Peer, Answer)> {
        let ready = self.held.front()?.0 <= self.durable;
        ready.then(|| self.held.pop_front()).flatten().map(|(_, to, answer)| (to, answer))
    }

    /// The version under which to store the record, if it has changed.
    pub(super) fn poll_write(&mut self) -> Option<u64> {
        std::mem::take(&mut self.dirty).then(|| {
            self.written += 1;
            self.written
        })
    }

    pub(super) fn handle_stored(&mut self, version: u64) {
        self.durable = self.durable.max(version);
    }

    pub(super) fn is_clean(&self) -> bool {
        !self.dirty && self.durable == self.written
    }
}
