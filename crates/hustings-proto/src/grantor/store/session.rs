//! A node's session with a store, under which it holds the leadership and all its keys.
//!
//! # Why a key never has two valid holders
//!
//! A store gives a key to another node only a whole lease after it last heard from the holder, as
//! measured by the store's clock or by a waiter's. The holder starts counting before it sends its
//! request, on its own monotonic clock, and counts only a lease minus the margin for clock drift.
//! So whatever is delayed, the holder stops first.
//!
//! ```text
//! holder   asks ─────────── answer ──────────── deadline
//! store          renews ──────────────────────────────── may give the key to another
//! ```
//!
//! All keys of a session share one deadline, but a store may renew each key separately. So a key is
//! granted to the user only if every renewal that has begun since the key was claimed includes it.
//! Otherwise the key is claimed once more, and every renewal from then on covers it.
//!
//! A session ends early if somebody deletes one of its keys from the store. Unless the node shuts
//! down, it still waits for the session's deadline before it closes the session. That way, the
//! session's other keys pass to other nodes no sooner than their holders were promised.

use std::time::Duration;

use crate::lease::Timing;
use crate::rule::Rule;
use crate::store_io::SessionId;
use crate::time::Time;

#[derive(Debug)]
pub(super) struct Session {
    pub(super) id: SessionId,
    /// As the store has granted it, and how much of that this node relies on.
    pub(super) lease: Duration,
    trusted: Duration,
    /// When the last call that opened or renewed it was made, once one has worked.
    backed: Option<Time>,
    /// When the latest such call was made, and how many there have been.
    asked: Time,
    pub(super) calls: u64,
}

impl Session {
    pub(super) fn new(now: Time, id: SessionId, timing: Timing) -> Self {
        Self {
            id,
            lease: timing.lease,
            trusted: Duration::ZERO,
            backed: None,
            asked: now,
            calls: 0,
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.backed.is_some()
    }

    /// `NEVER` until it is open.
    pub(super) fn deadline(&self) -> Time {
        self.backed.map_or(Time::NEVER, |backed| backed + self.trusted)
    }

    pub(super) fn renew_at(&self) -> Time {
        self.backed.map_or(Time::NEVER, |backed| backed + self.lease / 4)
    }

    pub(super) fn begin_renewal(&mut self, now: Time) {
        (self.asked, self.calls) = (now, self.calls + 1);
    }

    /// The latest call has worked, with this `lease`. Returns how long it took.
    pub(super) fn extend(&mut self, now: Time, lease: Duration, timing: Timing) -> Duration {
        (self.lease, self.trusted) = (lease, timing.trusted(lease));
        self.backed = Some(if Rule::CountFromAsking.holds() { self.asked } else { now });
        now - self.asked
    }
}
