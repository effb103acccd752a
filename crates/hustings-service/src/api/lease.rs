//! The right to do some work for a time, under the leadership or a key.

use std::fmt;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::Poll::Ready;
use std::time::Duration;

use futures::future::select;
use hustings_proto::{Loss, Time};
use tokio::sync::SetOnce;

use super::node::Node;
use crate::deadline::Deadline;
use crate::io::Clock;
use crate::mailbox::{Grant, OpenCall};

/// A view of one term of leadership, or of one grant of a key, to hand to the work. It does not
/// keep that going: the guard does.
#[derive(Clone)]
pub struct Lease(Arc<State>);

struct State {
    token: u64,
    /// All of a node's keys share one.
    deadline: Arc<Deadline>,
    clock: Arc<dyn Clock>,
    /// Set when a loss is first seen, so that a renewal that races with the deadline cannot undo it.
    loss: SetOnce<Loss>,
    is_released: AtomicBool,
}

impl Lease {
    /// The fencing token, which is higher than that of every earlier leader, or of every earlier
    /// holder of the key. It is below 2^53, so JSON and SQL's `bigint` hold it exactly.
    ///
    /// Send it with each write, to a store that refuses any token lower than one it has seen. No
    /// check made here can stop a process from being paused between the check and the write.
    pub fn token(&self) -> u64 {
        self.0.token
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
        match self.0.is_released.load(SeqCst) {
            true => Duration::ZERO,
            false => self.0.deadline.get() - self.0.clock.now(),
        }
    }

    /// Waits until the work must stop, and says why. Cancelling this has no effect.
    pub async fn lost(&self) -> Loss {
        loop {
            let deadline = match self.check() {
                Ok(until) => self.0.clock.instant(until),
                Err(loss) => return loss,
            };
            let (own, shared) = (pin!(self.0.loss.wait()), pin!(self.0.deadline.loss.wait()));
            let mut news = pin!(tokio::time::timeout_at(deadline, select(own, shared)));
            // A task may run before the timers do when its process wakes, so every poll checks.
            poll_fn(
                |cx| if self.is_valid() { news.as_mut().poll(cx).map(drop) } else { Ready(()) },
            )
            .await;
        }
    }

    /// The deadline, or why the work must stop.
    fn check(&self) -> Result<Time, Loss> {
        let State { deadline, clock, loss, .. } = &*self.0;
        // The driver gives its reason before it clears the deadline, so this reads them in turn.
        let until = deadline.get();
        let found = deadline.loss.get().copied();
        if let Some(found) = found.or_else(|| (clock.now() >= until).then_some(Loss::Expired)) {
            let _ = loss.set(found);
        }
        loss.get().map_or(Ok(until), |&loss| Err(loss))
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
    /// Gives `grant` up again if it has been lost already.
    pub(super) fn if_valid(node: &Node, grant: Grant, call: OpenCall) -> Option<Self> {
        let lease = Lease(Arc::new(State {
            token: grant.token,
            deadline: grant.deadline,
            clock: node.shared.clock.clone(),
            loss: SetOnce::new(),
            is_released: AtomicBool::new(false),
        }));
        lease.is_valid().then(|| Self { lease, call, _node: node.clone() })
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

    /// Gives the lease up, and waits until the node has acted on that.
    pub(super) async fn release(mut self) {
        let ended = self.call.ended();
        drop(self);
        ended.await;
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Clones of the lease learn of it before the node does.
        let _ = self.lease.0.loss.set(Loss::Resigned);
        self.lease.0.is_released.store(true, SeqCst);
    }
}
