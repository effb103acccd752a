//! Whether a leader should hand over to a node of higher priority at present.
//!
//! A node of high priority whose work is broken would take the lead, fail, restart and take the
//! lead again, for ever. It remembers none of that, but the leader that it displaces does. If the
//! leadership comes back within a minute, that leader refuses to hand over again for a while, and
//! the wait doubles each time, up to a limit.

use std::time::Duration;

use crate::time::Time;

/// Giving way was in vain if the leadership comes back within this time.
const IN_VAIN: Duration = Duration::from_secs(60);
const FIRST_BACK_OFF: Duration = Duration::from_secs(5);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(300);

#[derive(Debug)]
pub(super) struct Preemption {
    is_wanted: bool,
    /// When this node gave way, if that is how its last term ended.
    gave_way: Option<Time>,
    /// It does not do so again until then.
    held_until: Option<Time>,
    next_back_off: Duration,
}

impl Preemption {
    pub(super) fn new(is_wanted: bool) -> Self {
        Self { is_wanted, gave_way: None, held_until: None, next_back_off: FIRST_BACK_OFF }
    }

    pub(super) fn is_allowed(&self) -> bool {
        self.is_wanted && self.held_until.is_none()
    }

    pub(super) fn handle_gave_way(&mut self, now: Time) {
        self.gave_way = Some(now);
    }

    pub(super) fn handle_won(&mut self, now: Time) {
        match self.gave_way.take() {
            Some(then) if now < then + IN_VAIN => {
                tracing::info!(
                    wait = ?self.next_back_off,
                    "the node of higher priority did not stay leader, so this node waits before \
                     it hands over again"
                );
                self.held_until = Some(now + self.next_back_off);
                self.next_back_off = (self.next_back_off * 2).min(LONGEST_BACK_OFF);
            }
            Some(_) => self.next_back_off = FIRST_BACK_OFF,
            None => {}
        }
    }

    pub(super) fn wake_at(&self) -> Time {
        self.held_until.unwrap_or(Time::NEVER)
    }

    pub(super) fn handle_timeout(&mut self, now: Time) {
        self.held_until.take_if(|until| now >= *until);
    }
}
