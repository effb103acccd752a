//! The right to do some work for a time, under the leadership or a key.

use std::fmt;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Poll::Ready;
use std::time::Duration;

use hustings_proto::{Loss, Time};
use tokio::sync::SetOnce;

use super::node::Node;
use crate::error::Error;
use crate::grant::Grant;
use crate::io::Clock;
use crate::mailbox::{Call, OpenCall};

tokio::task_local! {
    /// The grants whose work is being polled. There are several if one piece of work runs another.
    static WORKING: Vec<Arc<Grant>>;
}

/// A view of one term of leadership, or of one grant of a key, to hand to the work. It does not
/// keep that going: the guard does.
#[derive(Clone)]
pub struct Lease {
    grant: Arc<Grant>,
    clock: Arc<dyn Clock>,
}

impl Lease {
    /// The fencing token, which is higher than that of every earlier leader, or of every earlier
    /// holder of the key that it could not have shared it with. It is below 2^53, so JSON and SQL's
    /// `bigint` hold it exactly.
    ///
    /// Send it with each write, to a store that refuses any token lower than one it has seen. No
    /// check made here can stop a process from being paused between the check and the write.
    pub fn token(&self) -> u64 {
        self.grant.token
    }

    /// Whether the work may go on. This reads the clock, so it is right even just after a pause.
    /// Once false, it stays false.
    ///
    /// On Linux, Android, OpenBSD and Apple's systems, that clock runs on while the machine is
    /// suspended. So this is right at once on waking, though [`lost`](Self::lost) waits for the
    /// node's next timer or message.
    pub fn is_valid(&self) -> bool {
        self.check().is_ok()
    }

    /// For how much longer no other node can take over, unless the guard is dropped. Renewals add
    /// to it.
    ///
    /// Once the work has been asked to stop, this is the time that it has left to wind down.
    pub fn remaining(&self) -> Duration {
        self.grant.deadline() - self.clock.now()
    }

    /// Waits until the work must stop, and says why. Cancelling this loses nothing.
    ///
    /// Work under `while_leader`, `while_held` or `distribute` is dropped at once when it is asked to
    /// stop, unless it has awaited this in its own task, as a `select!` in a loop does. Then it may
    /// *wind down*: it runs on and keeps its key, until it returns or the
    /// [grace period](crate::NodeBuilder::grace) ends. Its result is dropped. Meanwhile
    /// [`is_valid`](Self::is_valid) is false, and [`remaining`](Self::remaining) tells how long is left.
    ///
    /// If the lease expires, any work is dropped at once, since another node may already have the key.
    pub async fn lost(&self) -> Loss {
        let is_own_work = |working: &Vec<_>| working.iter().any(|it| Arc::ptr_eq(it, &self.grant));
        if WORKING.try_with(is_own_work).unwrap_or(false) {
            self.grant.is_heeded.store(true, Relaxed);
        }
        self.stopped().await
    }

    /// As [`lost`](Self::lost), for the library's own use, so it does not count as the work's.
    pub(super) async fn stopped(&self) -> Loss {
        self.until(&self.grant.loss, || self.check()).await
    }

    /// Waits until another node may have the key, or is about to.
    async fn over(&self) {
        let check =
            || Some(self.grant.deadline()).filter(|&until| self.clock.now() < until).ok_or(());
        self.until(&self.grant.over, check).await;
    }

    /// Waits until `check` gives no more deadlines. It is asked again when the last one comes, or
    /// `news` does.
    async fn until<N, T>(&self, news: &SetOnce<N>, check: impl Fn() -> Result<Time, T>) -> T {
        loop {
            let deadline = match check() {
                Ok(until) => self.clock.instant(until),
                Err(end) => return end,
            };
            let mut news = pin!(tokio::time::timeout_at(deadline, news.wait()));
            // A task may run before the timers do when its process wakes, so every poll checks.
            poll_fn(
                |cx| if check().is_ok() { news.as_mut().poll(cx).map(drop) } else { Ready(()) },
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

    /// Runs `work` until it finishes or has been stopped. Returns its result unless it was asked to
    /// stop.
    pub(super) async fn run<F: Future>(&self, work: impl FnOnce(Lease) -> F) -> Option<F::Output> {
        let Lease { grant, .. } = &self.lease;
        let mut working = WORKING.try_get().unwrap_or_default();
        working.push(grant.clone());
        let mut work = pin!(WORKING.scope(working, work(self.lease.clone())));
        // After a pause, the work must not take one more step. So the lease is looked at first.
        let loss = tokio::select! {
            biased;
            loss = self.lease.stopped() => loss,
            // It may have seen the loss in this very step, and so have returned for that reason.
            output = &mut work => {
                return (!grant.is_heeded.load(Relaxed) || self.lease.is_valid()).then_some(output);
            }
        };
        if loss != Loss::Expired && grant.is_heeded.load(Relaxed) {
            tokio::select! {
                biased;
                () = self.lease.over() => {}
                _ = work => {}
            }
        }
        None
    }

    /// Asks the work to stop, with the grace period to do so.
    pub(super) fn recall(&self) {
        self.call.recall();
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
