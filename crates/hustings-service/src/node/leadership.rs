//! Campaigning, and the guard that it wins.

use std::fmt;
use std::future::poll_fn;
use std::ops::Deref;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::Poll::Ready;
use std::time::Duration;

use tokio::sync::watch;

use super::{Claim, Node};
use crate::driver::Command;
use crate::machine::Term;
use crate::seams::Clock;
use crate::time::Time;
use crate::{Error, Loss};

impl Node {
    /// Stands for election, and waits until this node leads.
    ///
    /// Campaigns on one node queue: the next begins when the last one's guard is dropped.
    /// Cancelling this withdraws it, and resigns if it has just won.
    ///
    /// ```
    /// # use hustings_service::Cluster;
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let cluster = Cluster::in_process(&"ring:3".parse()?)?;
    /// let first = cluster.node("n0")?.campaign().await?;
    /// let token = first.token();
    /// first.resign().await;
    ///
    /// let second = cluster.node("n1")?.campaign().await?;
    /// assert!(second.is_valid() && second.token() > token);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::Stopped`] if the node stops first.
    pub async fn campaign(&self) -> Result<Leadership, Error> {
        loop {
            let turn = self.shared.campaign_turn.clone().acquire_owned().await;
            let (news, mut tenure) = watch::channel(None);
            let (turn, begin) = (turn.map_err(|_| Error::Stopped)?, Command::Campaign(news));
            let claim = Claim::new(self, turn, begin, Command::Resign).await?;
            let won = tenure.wait_for(Option::is_some).await.ok().and_then(|tenure| *tenure);
            let token = won.ok_or(Error::Stopped)?.token;
            let lease =
                Lease { token, tenure, clock: self.shared.clock.clone(), loss: Arc::default() };
            // A caller that was slow to look may find that it has won and lost already.
            if lease.is_valid() {
                return Ok(Leadership { lease, _claim: claim });
            }
        }
    }

    /// Runs `work` whenever this node leads, until it finishes, and returns its result.
    ///
    /// When the leadership is lost, the future of the work is dropped and the node campaigns again.
    /// Cancelling this drops the work, and then resigns.
    ///
    /// # Errors
    /// [`Error::Stopped`] if the node stops first. The work is dropped before the lease is released.
    pub async fn while_leader<F: Future>(
        &self,
        mut work: impl FnMut(Lease) -> F,
    ) -> Result<F::Output, Error> {
        loop {
            let leadership = self.campaign().await?;
            tokio::select! {
                // After a pause, the work must not take one more step.
                biased;
                _ = leadership.lost() => {}
                output = work(leadership.lease.clone()) => return Ok(output),
            }
        }
    }
}

/// This node's leadership. Dropping it resigns. Its other methods are those of [`Lease`].
#[derive(Debug)]
#[must_use = "dropping the guard resigns"]
pub struct Leadership {
    lease: Lease,
    _claim: Claim,
}

impl Leadership {
    /// Resigns, and waits until the node has taken that in. Once this has been called, cancelling
    /// it resigns all the same.
    pub async fn resign(self) {
        let mut tenure = self.lease.tenure.clone();
        drop(self);
        while tenure.changed().await.is_ok() {}
    }
}

impl Deref for Leadership {
    type Target = Lease;

    fn deref(&self) -> &Lease {
        &self.lease
    }
}

impl Drop for Leadership {
    fn drop(&mut self) {
        // Clones of the lease learn of it before the node does.
        let _ = self.lease.loss.set(Loss::Resigned);
    }
}

/// A view of one term of leadership, to hand to the work. It does not keep that term going.
#[derive(Clone)]
pub struct Lease {
    token: u64,
    tenure: watch::Receiver<Option<Tenure>>,
    clock: Arc<dyn Clock>,
    /// Set when a loss is first seen, so that a renewal that races with the deadline cannot undo it.
    loss: Arc<OnceLock<Loss>>,
}

impl Lease {
    /// The fencing token, which is higher than that of every earlier leader.
    ///
    /// Send it with each write, to a store that refuses any token lower than one it has seen. No
    /// check made here can stop a process from being paused between the check and the write.
    pub fn token(&self) -> u64 {
        self.token
    }

    /// Whether the work may go on. This reads the clock, so it is right even just after a pause.
    /// Once false, it stays false.
    pub fn is_valid(&self) -> bool {
        self.check().is_ok()
    }

    /// For how much longer no other node can lead, unless this one resigns. Renewals add to it.
    ///
    /// After [`Loss::Preempted`] or a shutdown it stays above zero for the grace period, so that
    /// the work can wind down.
    pub fn remaining(&self) -> Duration {
        let tenure = self.tenure.borrow().filter(|_| self.tenure.has_changed().is_ok());
        tenure.map_or(Duration::ZERO, |tenure| tenure.until - self.clock.now())
    }

    /// Waits until the work must stop, and says why. Cancelling this has no effect.
    pub async fn lost(&self) -> Loss {
        let mut tenure = self.tenure.clone();
        loop {
            let deadline = match self.check() {
                Ok(until) => self.clock.instant(until),
                Err(loss) => return loss,
            };
            let mut news = pin!(tokio::time::timeout_at(deadline, tenure.changed()));
            // A task may run before the timers do when its process wakes, so every poll checks.
            poll_fn(
                |cx| if self.is_valid() { news.as_mut().poll(cx).map(drop) } else { Ready(()) },
            )
            .await;
        }
    }

    /// The deadline, or why the work must stop.
    fn check(&self) -> Result<Time, Loss> {
        let tenure = *self.tenure.borrow();
        let loss = match tenure {
            Some(Tenure { loss: Some(loss), .. }) => loss,
            _ if self.tenure.has_changed().is_err() => Loss::Stopped,
            Some(Tenure { until, .. }) if self.clock.now() < until => {
                return self.loss.get().map_or(Ok(until), |&loss| Err(loss));
            }
            _ => Loss::Expired,
        };
        Err(*self.loss.get_or_init(|| loss))
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { token, .. } = self;
        f.debug_struct("Lease").field("token", token).field("remaining", &self.remaining()).finish()
    }
}

/// What the driver has last said of a term.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tenure {
    token: u64,
    until: Time,
    loss: Option<Loss>,
}

impl Tenure {
    pub(crate) fn apply(tenure: &mut Option<Self>, term: Term) {
        match (term, tenure) {
            (Term::Began { token, until }, tenure) => {
                *tenure = Some(Self { token, until, loss: None });
            }
            (Term::Extended { until, .. }, Some(tenure)) => tenure.until = until,
            (Term::Recalled(why), Some(tenure)) => tenure.loss = Some(why),
            (Term::Ended(why), Some(tenure)) => {
                (tenure.until, tenure.loss) = (Time::ZERO, tenure.loss.or(Some(why)));
            }
            (_, None) => {}
        }
    }
}
