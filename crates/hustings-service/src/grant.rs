//! One grant of the leadership or a key, as the driver and its leases share it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

use hustings_proto::{Loss, Time};
use tokio::sync::SetOnce;

/// The deadline of a node's term, or of its session and so of all its keys.
///
/// A renewal wakes nobody. Whoever waits for the end sleeps until the deadline that it last read,
/// and then looks again.
#[derive(Debug, Default)]
pub(crate) struct Deadline(AtomicU64);

impl Deadline {
    pub(crate) fn set(&self, until: Time) {
        self.0.store(until.0, SeqCst);
    }
}

#[derive(Debug)]
pub(crate) struct Grant {
    pub(crate) token: u64,
    /// Why the work must stop, once it must. The deadline may still lie ahead, for it to wind down.
    pub(crate) loss: SetOnce<Loss>,
    /// Set once it is over, which may be before its deadline.
    pub(crate) over: SetOnce<()>,
    /// Whether the work under it has awaited its loss, and so knows how to wind down.
    pub(crate) is_heeded: AtomicBool,
    deadline: Arc<Deadline>,
    /// It is over by then, however the deadline moves.
    ends: AtomicU64,
}

impl Grant {
    pub(crate) fn new(token: u64, deadline: Arc<Deadline>) -> Self {
        let (loss, over, is_heeded) = Default::default();
        Self { token, loss, over, is_heeded, deadline, ends: AtomicU64::new(Time::NEVER.0) }
    }

    /// Zero once it is over. The next session's deadline is written only after that, so it is read
    /// first.
    pub(crate) fn deadline(&self) -> Time {
        Time(self.deadline.0.load(SeqCst).min(self.ends.load(SeqCst)))
    }

    /// Tells the work to stop, and by when. The first reason and the earliest time stand.
    pub(crate) fn recall(&self, why: Loss, by: Time) {
        let _ = self.loss.set(why);
        self.ends.fetch_min(by.0, SeqCst);
    }

    pub(crate) fn end(&self, why: Loss) {
        self.recall(why, Time::ZERO);
        let _ = self.over.set(());
    }
}
