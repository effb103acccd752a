//! How long one term or session lasts: the driver writes it, and leases read it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use hustings_proto::{Loss, Time};
use tokio::sync::SetOnce;

/// The deadline of a term of leadership, or of a session and so of all its keys.
///
/// A renewal wakes nobody. Whoever waits for the end sleeps until the deadline that it last read,
/// and then looks again.
#[derive(Debug, Default)]
pub(crate) struct Deadline {
    until: AtomicU64,
    /// Why the work must stop, once it must. The deadline may still lie ahead, for it to wind down.
    pub(crate) loss: SetOnce<Loss>,
}

impl Deadline {
    pub(crate) fn get(&self) -> Time {
        Time(self.until.load(SeqCst))
    }
}

/// The driver's side of a [`Deadline`]. Dropping it ends the lease, so a crash does too.
#[derive(Debug, Default)]
pub(crate) struct DeadlineWriter(Arc<Deadline>);

impl DeadlineWriter {
    pub(crate) fn reader(&self) -> Arc<Deadline> {
        self.0.clone()
    }

    pub(crate) fn set(&self, until: Time) {
        self.0.until.store(until.0, SeqCst);
    }

    /// Tells the work to stop. The first reason stands.
    pub(crate) fn recall(&self, why: Loss) {
        let _ = self.0.loss.set(why);
    }

    pub(crate) fn is_recalled(&self) -> bool {
        self.0.loss.initialized()
    }

    pub(crate) fn end(self, why: Loss) {
        self.recall(why);
    }
}

impl Drop for DeadlineWriter {
    fn drop(&mut self) {
        self.recall(Loss::Stopped);
        self.set(Time::ZERO);
    }
}
