//! Locking shared resources, and the guard that holds them.

use std::time::Duration;

use hustings_core::Refusal;
use tokio::sync::{OwnedSemaphorePermit, TryAcquireError, oneshot, watch};
use tokio::task::coop;

use super::{Claim, Node};
use crate::Error;
use crate::driver::{Command, LockCall};
use crate::locks::Resource;
use crate::peer::Name;

impl Node {
    /// Waits until this node alone has all of `resources`, which it must be a sharer of.
    ///
    /// They are taken together, so no order of calls across the cluster can deadlock. No leader is
    /// involved, and to lock again what nobody else has asked for costs no message. A lock is never
    /// taken from its holder, so a sharer that has crashed or is cut off can block this until it
    /// is back: see [`lock_timeout`](Self::lock_timeout).
    ///
    /// Calls on one node are served in order, one at a time, whatever their resources. So **to lock
    /// while holding a guard of the same node waits for ever**. Cancelling this leaves the queue,
    /// and releases the resources if they have just been granted.
    ///
    /// ```
    /// # use hustings_service::{Cluster, Error};
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let cluster = Cluster::builder(&"path:2".parse()?).resource("printer", ["n0", "n1"]).start()?;
    /// let guard = cluster.node("n0")?.lock(["printer"]).await?;
    /// let other = cluster.node("n1")?;
    /// assert!(matches!(other.try_lock(["printer"]).await, Err(Error::Busy { .. })));
    /// drop(guard);
    /// let _guard = other.lock(["printer"]).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::UnknownResource`], [`Error::NotASharer`], or [`Error::Stopped`].
    pub fn lock<R: IntoIterator<Item: AsRef<str>>>(
        &self,
        resources: R,
    ) -> impl Future<Output = Result<LockGuard, Error>> + Send + use<'_, R> {
        let resources = self.resolve(resources);
        async { self.queue_for(resources?, None).await }
    }

    /// Like [`lock`](Self::lock), but gives up after `timeout`.
    ///
    /// # Errors
    /// Also [`Error::LockTimeout`], which names the nodes that it was waiting for.
    pub fn lock_timeout<R: IntoIterator<Item: AsRef<str>>>(
        &self,
        resources: R,
        timeout: Duration,
    ) -> impl Future<Output = Result<LockGuard, Error>> + Send + use<'_, R> {
        let resources = self.resolve(resources);
        async move {
            let (report, blockers) = self.blockers();
            let result = tokio::time::timeout(timeout, self.queue_for(resources?, Some(report)));
            result.await.unwrap_or_else(|_| {
                let waiting_for = blockers.borrow().iter().map(Name::to_string).collect();
                Err(Error::LockTimeout { timeout, waiting_for })
            })
        }
    }

    /// Like [`lock`](Self::lock), but waits only to ask the other sharers, and for at most a lease.
    ///
    /// # Errors
    /// Also [`Error::Busy`] if one of them holds a resource, is asking for it or does not answer,
    /// or if another call on this node holds or awaits a lock.
    pub fn try_lock<R: IntoIterator<Item: AsRef<str>>>(
        &self,
        resources: R,
    ) -> impl Future<Output = Result<LockGuard, Error>> + Send + use<'_, R> {
        let resources = self.resolve(resources);
        async {
            // A caller that tries in a loop must let the holder run.
            coop::consume_budget().await;
            let (resources, (report, blockers)) = (resources?, self.blockers());
            let busy = || {
                let by = blockers.borrow().first().map_or(self.name(), |name| name).to_owned();
                Error::Busy { by }
            };
            let turn = match self.shared.lock_turn.clone().try_acquire_owned() {
                Ok(turn) => turn,
                Err(TryAcquireError::NoPermits) => return Err(busy()),
                Err(TryAcquireError::Closed) => return Err(Error::Stopped),
            };
            let asking = self.ask_for(turn, resources, true, Some(report));
            let patience = self.shared.config.terms.lease;
            tokio::time::timeout(patience, asking).await.unwrap_or_else(|_| Err(busy()))
        }
    }

    /// Looks the names up before the first await, so that they need not be `Send`.
    fn resolve(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Vec<Resource>, Error> {
        let (table, me) = (&self.shared.config.resources, &self.shared.config.name);
        let resolve = |name: &str| match table.find(name) {
            Some((resource, sharers)) if sharers.contains(me) => Ok(resource),
            Some(_) => Err(Error::NotASharer { node: me.to_string(), resource: name.to_owned() }),
            None => {
                let refusal =
                    Refusal::unknown("resource", name, table.iter().map(|(name, _)| &**name));
                Err(Error::UnknownResource {
                    name: name.to_owned(),
                    hint: refusal.fix().to_owned(),
                })
            }
        };
        names.into_iter().map(|name| resolve(name.as_ref())).collect()
    }

    /// Where the driver says whom a call is waiting for. Until it takes the call, that is this node.
    fn blockers(&self) -> (watch::Sender<Vec<Name>>, watch::Receiver<Vec<Name>>) {
        watch::channel(vec![self.shared.config.name.clone()])
    }

    async fn queue_for(
        &self,
        resources: Vec<Resource>,
        blockers: Option<watch::Sender<Vec<Name>>>,
    ) -> Result<LockGuard, Error> {
        let _wait = self.shared.lock_figures.begin_wait(&*self.shared.clock);
        let turn = self.shared.lock_turn.clone().acquire_owned().await;
        self.ask_for(turn.map_err(|_| Error::Stopped)?, resources, false, blockers).await
    }

    async fn ask_for(
        &self,
        turn: OwnedSemaphorePermit,
        resources: Vec<Resource>,
        trying: bool,
        blockers: Option<watch::Sender<Vec<Name>>>,
    ) -> Result<LockGuard, Error> {
        let (verdict, awaited) = oneshot::channel();
        let begin = Command::Lock { resources, trying, call: LockCall { verdict, blockers } };
        let claim = Claim::new(self, turn, begin, Command::Unlock).await?;
        match awaited.await {
            Ok(Ok(())) => Ok(LockGuard { _claim: claim }),
            Ok(Err(by)) => Err(Error::Busy { by: by.to_string() }),
            Err(_) => Err(Error::Stopped),
        }
    }
}

/// The resources of one [`lock`](Node::lock). Dropping it releases them.
#[derive(Debug)]
#[must_use = "dropping the guard releases the lock"]
pub struct LockGuard {
    _claim: Claim,
}
