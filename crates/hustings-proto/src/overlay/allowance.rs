//! A limit on how many messages a node floods on behalf of sessions.
//!
//! When a session's message goes unanswered, it is sent again by flooding. When a voter dies or
//! falls behind, every session does so at once, and each flood crosses every link: a hundred
//! members would send 100,000 messages in a lease, and so further delay the answers that they are
//! waiting for.

use std::time::Duration;

use crate::time::Time;

/// A node sends at most about this many copies in a lease, or in a second if that is shorter.
const COPIES: u32 = 512;

#[derive(Debug)]
pub(super) struct Allowance {
    period: Duration,
    /// When the copies so far will have been paid for.
    paid_at: Time,
}

impl Allowance {
    pub(super) fn new(lease: Duration) -> Self {
        Self { period: lease.min(Duration::from_secs(1)), paid_at: Time::ZERO }
    }

    /// Whether these `copies` may be sent. They can overdraw it, so any number gets its turn.
    pub(super) fn spend(&mut self, now: Time, copies: impl FnOnce() -> usize) -> bool {
        let is_allowed = self.paid_at < now + self.period;
        if is_allowed {
            self.paid_at = self.paid_at.max(now) + self.period / COPIES * copies() as u32;
        }
        is_allowed
    }
}
