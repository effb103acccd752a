//! The settings of a run that plan its faults.

use std::ops::Range;
use std::time::Duration;

use crate::faults::Fault;
use crate::{Run, Target};

/// Faults. On a synchronous network a tick counts as a nanosecond.
impl Run {
    /// Crashes a node at `time`. Its timers stop, and what reaches it while it is down is dropped.
    pub fn crash(self, node: impl Into<Target>, time: Duration) -> Self {
        self.suffer(Fault::Crash(node.into(), time))
    }

    /// Brings a crashed node back at `time`, with only what it had stored.
    pub fn restart(self, node: impl Into<Target>, time: Duration) -> Self {
        self.suffer(Fault::Restart(node.into(), time))
    }

    /// Has a node take no step during `span`. It gets its messages and timeouts late.
    pub fn pause(self, node: impl Into<Target>, span: Range<Duration>) -> Self {
        self.suffer(Fault::Pause(node.into(), span))
    }

    /// Loses every message between the nodes of `side` and the rest that is on its way during `span`.
    pub fn partition(
        self,
        side: impl IntoIterator<Item: Into<Target>>,
        span: Range<Duration>,
    ) -> Self {
        self.suffer(Fault::Partition(side.into_iter().map(Into::into).collect(), span))
    }

    /// Loses every message `from` one node `to` its neighbour that is on its way during `span`.
    pub fn cut(
        self,
        from: impl Into<Target>,
        to: impl Into<Target>,
        span: Range<Duration>,
    ) -> Self {
        self.suffer(Fault::Cut([from.into(), to.into()], span))
    }

    /// Loses each message with this chance.
    pub fn loss(self, loss: f64) -> Self {
        Self { loss, ..self }
    }

    /// Loses each message that is sent during `span` with this chance.
    pub fn loss_during(self, loss: f64, span: Range<Duration>) -> Self {
        self.suffer(Fault::Loss(loss, span))
    }

    /// Delivers each message twice with this chance.
    pub fn duplicate(self, duplicate: f64) -> Self {
        Self { duplicate, ..self }
    }

    /// Delivers each message that is sent during `span` twice with this chance.
    pub fn duplicate_during(self, duplicate: f64, span: Range<Duration>) -> Self {
        self.suffer(Fault::Duplicate(duplicate, span))
    }

    /// Holds up each message that is sent during `span`, for a random time of at `most` so long,
    /// but not beyond the span's end.
    pub fn slow(self, most: Duration, span: Range<Duration>) -> Self {
        self.suffer(Fault::Slow(most, span))
    }

    /// Has the seed pick crashes, restarts, partitions and losses. All is healed by half of
    /// [`until`](Self::until), or by 100 ms if there is no such time.
    pub fn chaos(self) -> Self {
        Self { chaos: true, ..self }
    }

    fn suffer(mut self, fault: Fault) -> Self {
        self.faults.push(fault);
        self
    }
}
