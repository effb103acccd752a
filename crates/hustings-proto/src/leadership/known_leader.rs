//! Who leads, as far as the renewals that pass through this node show.

use std::time::Duration;

use bytes::Bytes;

use crate::peer::Peer;
use crate::status::Leader;
use crate::time::Time;

#[derive(Debug, Default)]
pub(super) struct KnownLeader {
    seen: Option<Seen>,
    /// The token of the latest leader. A straggling renewal must not take watchers back in time.
    token: u64,
    cluster: u64,
    /// Whether that term has been released. A release can overtake a renewal.
    is_released: bool,
}

#[derive(Debug)]
struct Seen {
    leader: Peer,
    value: Bytes,
    /// Two renewals have been missed by then.
    overdue: Time,
    expires: Time,
}

/// What the silence of a leader has come to.
#[derive(Debug)]
pub(super) enum Silence {
    Overdue,
    Expired(Peer),
}

impl KnownLeader {
    pub(super) fn peer(&self) -> Option<&Peer> {
        self.seen.as_ref().map(|seen| &seen.leader)
    }

    pub(super) fn get(&self) -> Option<Leader> {
        let Seen { leader, value, .. } = self.seen.as_ref()?;
        Some(Leader { name: leader.name.clone(), token: self.token, value: value.clone() })
    }

    /// The leaders and tokens of one cluster say nothing of the next.
    pub(super) fn handle_cluster(&mut self, cluster: u64) {
        if cluster != self.cluster {
            *self = Self { cluster, ..Self::default() };
        }
    }

    /// Returns whether this is news.
    pub(super) fn handle_renewal(
        &mut self,
        now: Time,
        leader: &Peer,
        token: u64,
        lasts: Duration,
        value: Bytes,
    ) -> bool {
        if token < self.token || token == self.token && self.is_released {
            return false;
        }
        self.is_released = false;
        let is_news = self.peer() != Some(leader) || token != self.token;
        let (overdue, expires) = (now + lasts / 2, now + lasts);
        (self.seen, self.token) =
            (Some(Seen { leader: leader.clone(), value, overdue, expires }), token);
        is_news
    }

    /// Returns whether it is the leader that has given up its lease.
    pub(super) fn handle_release(&mut self, holder: &Peer, token: u64) -> bool {
        let seen = self.seen.take_if(|seen| seen.leader == *holder && token >= self.token);
        self.is_released |= seen.is_some();
        seen.is_some()
    }

    pub(super) fn wake_at(&self) -> Time {
        self.seen.as_ref().map_or(Time::NEVER, |seen| seen.overdue.min(seen.expires))
    }

    pub(super) fn handle_timeout(&mut self, now: Time) -> Option<Silence> {
        if let Some(seen) = self.seen.take_if(|seen| now >= seen.expires) {
            return Some(Silence::Expired(seen.leader));
        }
        self.seen.as_mut().filter(|seen| now >= seen.overdue)?.overdue = Time::NEVER;
        Some(Silence::Overdue)
    }
}
