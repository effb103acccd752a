//! Locking shared resources, and the guard that holds them.

use std::fmt;
use std::time::Duration;

use hustings_core::Refusal;
use hustings_proto::{Name, Resource};
use tokio::sync::watch;

use super::node::Node;
use crate::error::Error;
use crate::mailbox::{Call, LockCall, OpenCall};

impl Node {
    /// Waits until this node alone has all of `resources`, which it must be a sharer of.
    ///
    /// This is for devices that neighbours share without a majority. For most other needs, a key
    /// serves better: see [`acquire`](Self::acquire).
    ///
    /// The resources are taken together, so no order of calls across the cluster can deadlock. No
    /// leader is involved, and to lock again what nobody else has asked for costs no message. A lock
    /// is never taken from its holder, so a sharer that has crashed or is cut off can block this
    /// until it is back: see [`lock_timeout`](Self::lock_timeout).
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
            result.await.unwrap_or_else(|_| Err(self.lock_timed_out(timeout, &blockers.borrow())))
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
            let (report, blockers) = self.blockers();
            let asking = self.ask_for(resources?, false, Some(report));
            tokio::time::timeout(self.shared.config.lease(), asking).await.unwrap_or_else(|_| {
                let by = blockers.borrow().first().map_or(self.name(), |name| name).to_owned();
                Err(Error::Busy { by })
            })
        }
    }

    /// Looks the names up before the first await, so that they need not be `Send`.
    fn resolve(&self, names: impl IntoIterator<Item: AsRef<str>>) -> Result<Vec<Resource>, Error> {
        let (table, me) = (&self.shared.config.settings.resources, self.shared.config.name());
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
        watch::channel(vec![self.shared.config.name().clone()])
    }

    async fn queue_for(
        &self,
        resources: Vec<Resource>,
        blockers: Option<watch::Sender<Vec<Name>>>,
    ) -> Result<LockGuard, Error> {
        let _wait = self.shared.lock_waits.begin(&*self.shared.clock);
        self.ask_for(resources, true, blockers).await
    }

    async fn ask_for(
        &self,
        resources: Vec<Resource>,
        wait: bool,
        blockers: Option<watch::Sender<Vec<Name>>>,
    ) -> Result<LockGuard, Error> {
        let call = |answer| Call::Lock(LockCall { resources, wait, answer, blockers });
        let ((), call) = self.shared.mailbox.call(call).await?;
        Ok(LockGuard { _call: call, node: self.clone() })
    }

    fn lock_timed_out(&self, timeout: Duration, blockers: &[Name]) -> Error {
        let absent = self.shared.status.borrow().view.absent_sharers.clone();
        let describe = |name: &Name| match name {
            me if me == self.shared.config.name() => {
                "another call on this node holds or awaits a lock, and a node has one at a time; \
                 drop that guard first, or name all the resources in one call"
                    .into()
            }
            name if absent.contains(name) => {
                format!(
                    "`{name}` shares a resource and is out of reach; start it, or mend its link"
                )
            }
            name => format!("`{name}` holds a resource, or is next in line for it"),
        };
        let reasons: Vec<String> = blockers.iter().map(describe).collect();
        let reason = match reasons.is_empty() {
            true => "this node has yet to store its state; check its disk".into(),
            false => reasons.join(". "),
        };
        let waiting_for = blockers.iter().map(Name::to_string).collect();
        Error::LockTimeout { timeout, waiting_for, reason }
    }
}

/// The resources of one [`lock`](Node::lock). Dropping it releases them.
///
/// # How locks pass between nodes
///
/// Each node is a drinking philosopher, with a *bottle* for each resource and each other node that
/// shares it. To lock a resource, a node needs all its bottles for it.
///
/// - Bottles stay where they were last used, so locking again costs no message. A hand-over writes
///   nothing to disk.
/// - A node starts without bottles. Its first lock waits until it has met every other sharer of the
///   resource.
/// - A sharer that crashed or cannot be reached keeps its bottles, and blocks whoever needs them
///   until it is back. Other resources are still handed over meanwhile, but their sharers may not
///   be served in turn.
/// - A sharer that shuts down gives up its bottles, and blocks none of the nodes that were there to
///   hear it. They store that it left. So after a whole cluster is stopped, the nodes that stopped
///   first wait for the later ones to return.
/// - Locks are safe after a node loses its stored state. They are not if an older copy of it is put
///   back, or if two processes run under one name.
#[must_use = "dropping the guard releases the lock"]
pub struct LockGuard {
    _call: OpenCall,
    node: Node,
}

impl fmt::Debug for LockGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LockGuard").field("node", &self.node.name()).finish_non_exhaustive()
    }
}
