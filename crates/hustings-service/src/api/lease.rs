//! The right to do some work for a time, under the leadership or a key.

use std::fmt;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll::Ready;
use std::time::Duration;

use hustings_proto::{Loss, Time};

use super::node::Node;
use crate::error::Error;
use crate::grant::Grant;
use crate::io::Clock;
use crate::mailbox::{Call, OpenCall};

/// A view of one term of leadership, or of one grant of a key, to hand to the work. It does not
/// keep that going: the guard does.
#[derive(Clone)]
pub struct Lease {
    grant: Arc<Grant>,
    clock: Arc<dyn Clock>,
}

impl Lease {
    /// The fencing token, which is higher than that of every earlier leader, or of every earlier
    /// holder of the key. It is below 2^53, so JSON and SQL's `bigint` hold it exactly.
    ///
    /// Send it with each write, to a store that refuses any token lower than one it has seen. No
    /// check made here can stop a process from being paused between the check and the write.
    pub fn token(&self) -> u64 {
        self.grant.token
    }

    /// Whether the work may go on. This reads the clock, so it is right even just after a pause.
    /// Once false, it stays false.
    pub fn is_valid(&self) -> bool {
        self.check().is_ok()
    }

    /// For how much longer no other node can take over, unless the guard is dropped. Renewals add
    /// to it.
    ///
    /// After [`Loss::Preempted`] or a shutdown it stays above zero for the grace period, so that
    /// the work can wind down.
    pub fn remaining(&self) -> Duration {
        self.grant.deadline() - self.clock.now()
    }

    /// Waits until the work must stop, and says why. Cancelling this has no effect.
    pub async fn lost(&self) -> Loss {
        loop {
            let deadline = match self.check() {
                Ok(until) => self.clock.instant(until),
                Err(loss) => return loss,
            };
            let mut news = pin!(tokio::time::timeout_at(deadline, self.grant.loss.wait()));
            // A task may run before the timers do when its process wakes, so every poll checks.
            poll_fn(
                |cx| if self.is_valid() { news.as_mut().poll(cx).map(drop) } else { Ready(()) },
            )
            .await;
        }
    }

    /// The deadline, or why the work must stop.
    fn check(&self) -> Result<Time, Loss> {
        let until = self.grant.deadline();
        // A loss is recorded when it is first seen, so that a renewal that races with it cannot undo it.
        if self.clock.now() >= until {
            let _ = self.grant.loss.set(Loss::Expired);
        }
        self.grant.loss.get().map_or(Ok(until), |&loss| Err(loss))
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (token, remaining) = (self.token(), self.remaining());
        f.debug_struct("Lease").field("token", &token).field("remaining", &remaining).finish()
    }
}

/// A lease, with the call that it was granted to. Dropping it gives the lease up.
pub(super) struct Guard {
    lease: Lease,
    call: OpenCall,
    _node: Node,
}

impl Guard {
    /// Waits until `call` is granted.
    pub(super) async fn acquire(node: &Node, call: &hustings_proto::Call) -> Result<Self, Error> {
        loop {
            let (grant, call) =
                node.shared.mailbox.call(|answer| Call::Acquire(call.clone(), answer)).await?;
            let lease = Lease { grant, clock: node.shared.clock.clone() };
            // A caller that was slow to look may find that it has won and lost already.
            if lease.is_valid() {
                return Ok(Self { lease, call, _node: node.clone() });
            }
        }
    }

    pub(super) fn lease(&self) -> &Lease {
        &self.lease
    }

    /// Runs `work` until it finishes or the lease is lost. The work is dropped before the guard is.
    pub(super) async fn run<F: Future>(self, work: impl FnOnce(Lease) -> F) -> Option<F::Output> {
        tokio::select! {
            // After a pause, the work must not take one more step.
            biased;
            _ = self.lease.lost() => None,
            output = work(self.lease.clone()) => Some(output),
        }
    }

    /// Gives the lease up, and waits until another node would find it free.
    pub(super) async fn release(mut self) {
        let ended = self.call.ended();
        drop(self);
        ended.await;
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Clones of the lease learn of it before the node does.
        self.lease.grant.end(Loss::Resigned);
    }
}
