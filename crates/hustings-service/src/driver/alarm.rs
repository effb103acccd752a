//! Waking the driver when something is due.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use hustings_proto::Time;
use tokio::time::Sleep;

use crate::io::Clock;

/// A timer that is only ever brought forward. Waking early is harmless, and rarer than the changes
/// that would put it back.
pub(super) struct Alarm {
    sleep: Pin<Box<Sleep>>,
    /// `NEVER` once it has rung.
    at: Time,
}

impl Alarm {
    pub(super) fn new() -> Self {
        Self { sleep: Box::pin(tokio::time::sleep(Duration::ZERO)), at: Time::ZERO }
    }

    pub(super) fn set(&mut self, at: Time, clock: &dyn Clock) {
        if at < self.at {
            self.at = at;
            self.sleep.as_mut().reset(clock.instant(at));
        }
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if self.at == Time::NEVER {
            return Poll::Pending;
        }
        self.sleep.as_mut().poll(cx).map(|()| self.at = Time::NEVER)
    }
}
