//! Spreading keys over the nodes that are alive. This needs nothing but keys and watches.
//!
//! Each node that takes part holds a key that says so, and watches those of the others. From that
//! list each works out the same [placement](super::placement), with no coordinator. The placement
//! only says who should *ask* for a key. Work runs only under the key itself, so nodes that disagree
//! can cost balance, but never run a key twice.
//!
//! | A key is | This node |
//! |---|---|
//! | placed here | queues for it, and so has it as soon as it is free |
//! | placed elsewhere, and not held here | leaves its queue |
//! | placed elsewhere, and held here | frees it once the list has stood still and another node waits |
//! | placed elsewhere, and has been free for a lease | tries to take it |
//!
//! The last two rules keep every key running while the nodes have different sets of keys.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::future::pending;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hustings_proto::Key;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinError, JoinSet};
use tokio::time::{Instant, sleep_until};
use tracing::Instrument;

use super::key_watch::{HeldKey, Keys};
use super::keys::users_key;
use super::lease::Lease;
use super::node::Node;
use super::placement::place;
use crate::error::Error;
use crate::key_space::{self, USERS};

/// A live holder gives a key up only when no node has come or gone for this many leases.
const LEASES_TO_SETTLE: u32 = 5;

/// The keys that [`Node::distribute`] spreads. Clones share one set, so keep one to change it.
///
/// Any list of strings converts into one.
#[derive(Clone, Debug, Default)]
pub struct KeySet(watch::Sender<Arc<BTreeSet<String>>>);

impl KeySet {
    /// An empty set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the set just these keys. Work on those that stay is not disturbed.
    pub fn replace(&self, keys: impl IntoIterator<Item: Into<String>>) {
        let keys = Arc::new(keys.into_iter().map(Into::into).collect());
        self.0.send_if_modified(|old| std::mem::replace(old, keys) != *old);
    }

    /// Adds a key. Returns whether it is new.
    pub fn insert(&self, key: impl Into<String>) -> bool {
        let key = key.into();
        self.0.send_if_modified(|keys| Arc::make_mut(keys).insert(key))
    }

    /// Takes a key out, which stops its work. Returns whether it was there.
    pub fn remove(&self, key: &str) -> bool {
        self.0.send_if_modified(|keys| Arc::make_mut(keys).remove(key))
    }
}

impl<I: IntoIterator<Item: Into<String>>> From<I> for KeySet {
    fn from(keys: I) -> Self {
        let set = Self::new();
        set.replace(keys);
        set
    }
}

impl Node {
    /// Spreads `keys` evenly over the nodes that make this call with the same `group`, and runs
    /// `work` for each key that falls to this node, as a task of its own. It ends only with an error.
    ///
    /// The work for `KEY` runs under the ordinary key `GROUP/KEY`, whose value is what the node
    /// [advertises](crate::NodeBuilder::advertise). So no two nodes run it at once, and
    /// [`watch_keys`](Self::watch_keys) shows where it runs. When a key is lost, moves or leaves the
    /// set, its work is dropped before it is freed. Work that finishes keeps its key, and is begun
    /// again only under a new grant.
    ///
    /// The keys of a node that stops are taken over at once, and those of one that dies after about
    /// a lease. A newcomer gets its share when no node has come or gone for five leases, and none
    /// then has over a quarter more than the mean, rounded up. Give all nodes the same keys: while
    /// their sets differ every key still runs, but less evenly.
    ///
    /// Cancelling this aborts the tasks, and the other nodes take their keys.
    ///
    /// ```
    /// # use hustings_service::{Cluster, KeySet};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let cluster = Cluster::in_process(&"complete:3".parse()?)?;
    /// let tenants = KeySet::from(["acme", "globex"]);
    /// for node in cluster.nodes() {
    ///     let tenants = tenants.clone();
    ///     tokio::spawn(async move {
    ///         let job = |tenant, lease: hustings_service::Lease| async move {
    ///             println!("serving {tenant} with token {}", lease.token());
    ///         };
    ///         node.distribute("tenants", tenants, job).await
    ///     });
    /// }
    /// tenants.insert("initech");
    /// let mut running = cluster.node("n0")?.watch_keys("tenants/").await?;
    /// running.wait_for(|keys| keys.len() == 3).await?;
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`acquire`](Self::acquire). All work has been dropped by then.
    ///
    /// # Panics
    /// If the work does.
    pub async fn distribute<F: Future<Output = ()> + Send + 'static>(
        &self,
        group: impl AsRef<str>,
        keys: impl Into<KeySet>,
        work: impl Fn(String, Lease) -> F + Send + Sync + 'static,
    ) -> Result<Infallible, Error> {
        let (group, keys) = (group.as_ref().to_owned(), keys.into());
        let mut share = Share {
            node: self,
            group: &group,
            work: Arc::new(work),
            tasks: JoinSet::new(),
            jobs: BTreeMap::new(),
            placed_here: BTreeSet::new(),
            free_since: BTreeMap::new(),
        };
        let Err(error) = share.take_part(&keys).await;
        share.tasks.shutdown().await;
        Err(error)
    }
}

/// One node's part in one group.
struct Share<'a, W> {
    node: &'a Node,
    group: &'a str,
    work: Arc<W>,
    tasks: JoinSet<Result<(), Error>>,
    /// For each key that this node holds or asks for.
    jobs: BTreeMap<String, Job>,
    placed_here: BTreeSet<String>,
    /// The keys that are placed elsewhere, and that nobody has been seen to hold since then.
    free_since: BTreeMap<String, Instant>,
}

struct Job {
    task: AbortHandle,
    is_granted: Arc<AtomicBool>,
    waits: bool,
}

/// The task drops its work, and then its guard.
impl Drop for Job {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl<W, F> Share<'_, W>
where
    W: Fn(String, Lease) -> F + Send + Sync + 'static,
    F: Future<Output = ()> + Send + 'static,
{
    async fn take_part(&mut self, keys: &KeySet) -> Result<Infallible, Error> {
        let prefix = users_key(&format!("{}/", self.group))?;
        let workers = Key::from(key_space::workers(self.group));
        let me = Key::from([&workers, self.node.name()].concat());
        let nothing = Default::default();
        loop {
            let presence = self.node.take_key(&me, &nothing, true).await?;
            let session = presence.run(|_| self.follow(&workers, &prefix, keys)).await;
            if let Some(Err(error)) = session {
                return Err(error);
            }
            // Every key was lost with that one.
            self.jobs.clear();
            self.free_since.clear();
        }
    }

    /// Keeps this node's jobs in step with the workers, the keys and their holders.
    async fn follow(
        &mut self,
        workers: &Key,
        prefix: &Key,
        keys: &KeySet,
    ) -> Result<Infallible, Error> {
        let mut workers = self.node.watch_prefix(workers.clone(), workers.clone()).await?;
        let mut holders = self.node.watch_prefix(prefix.clone(), prefix.clone()).await?;
        let (mut keys, me) = (keys.0.subscribe(), self.node.name());
        let mut present = workers.wait_for(|workers| workers.get(me).is_some()).await?;
        let mut wanted = keys.borrow_and_update().clone();
        let settling = self.node.shared.config.lease() * LEASES_TO_SETTLE;
        let mut settled_at = Instant::now() + settling;
        self.place(&wanted, &present)?;
        loop {
            let due = self.adjust(&wanted, &holders.current(), settled_at);
            tokio::select! {
                biased;
                latest = workers.next() => {
                    let latest = latest.ok_or(Error::Stopped)?;
                    if !latest.iter().map(HeldKey::key).eq(present.iter().map(HeldKey::key)) {
                        (present, settled_at) = (latest, Instant::now() + settling);
                        self.place(&wanted, &present)?;
                    }
                }
                Ok(()) = keys.changed() => {
                    wanted = keys.borrow_and_update().clone();
                    self.place(&wanted, &present)?;
                }
                Some(ended) = self.tasks.join_next() => {
                    check(ended)?;
                    std::iter::from_fn(|| self.tasks.try_join_next()).try_for_each(check)?;
                    self.jobs.retain(|_, job| !job.task.is_finished());
                }
                latest = holders.next() => drop(latest.ok_or(Error::Stopped)?),
                () = sleep_until(due.unwrap_or(settled_at)), if due.is_some() => {}
            }
        }
    }

    fn place(&mut self, keys: &BTreeSet<String>, workers: &Keys) -> Result<(), Error> {
        // Every node refuses a bad key, and not just the one that it falls to.
        if let Some(longest) = keys.iter().max_by_key(|key| key.len()) {
            users_key(&format!("{}/{longest}", self.group))?;
        }
        let workers: Vec<_> = workers.iter().map(HeldKey::key).collect();
        self.placed_here.clear();
        if let Some(me) = workers.iter().position(|&worker| worker == self.node.name()) {
            let places = place(keys.iter().map(String::as_str), &workers);
            let mine = keys.iter().zip(places).filter(|&(_, worker)| worker == me);
            self.placed_here.extend(mine.map(|(key, _)| key.clone()));
        }
        self.jobs.retain(|key, _| keys.contains(key));
        self.free_since.retain(|key, _| keys.contains(key));
        Ok(())
    }

    /// Applies the rules at the top of this file. Returns when time alone would change the outcome.
    fn adjust(
        &mut self,
        keys: &BTreeSet<String>,
        holders: &Keys,
        settled_at: Instant,
    ) -> Option<Instant> {
        let (now, lease) = (Instant::now(), self.node.shared.config.lease());
        for key in keys {
            let (held, job) = (holders.get(key), self.jobs.get(key));
            let is_placed_here = self.placed_here.contains(key);
            if is_placed_here || held.is_some() || job.is_some() {
                self.free_since.remove(key);
            }
            match job {
                None if is_placed_here => self.start(key, true),
                Some(_) if is_placed_here => {}
                Some(job) => {
                    let should_end = match job.is_granted.load(Relaxed) {
                        true => now >= settled_at && held.is_some_and(|held| held.waiters() > 0),
                        false => job.waits,
                    };
                    if should_end {
                        self.jobs.remove(key);
                    }
                }
                None if held.is_some() => {}
                None => {
                    if now >= *self.free_since.entry(key.clone()).or_insert(now) + lease {
                        self.free_since.remove(key);
                        self.start(key, false);
                    }
                }
            }
        }
        let overdue = self.free_since.values().map(|&since| since + lease);
        overdue.chain((now < settled_at).then_some(settled_at)).min()
    }

    fn start(&mut self, key: &str, waits: bool) {
        let (node, work, name) = (self.node.clone(), self.work.clone(), key.to_owned());
        let whole_name = Key::from(format!("{USERS}{}/{key}", self.group));
        let is_granted = Arc::new(AtomicBool::new(false));
        let granted = is_granted.clone();
        let job = async move {
            let value = &node.shared.config.settings.advertised;
            let guard = node.take_key(&whole_name, value, waits).await?;
            granted.store(true, Relaxed);
            let work = |lease| async move {
                work(name, lease).await;
                pending::<()>().await;
            };
            guard.run(work).await;
            Ok(())
        };
        let task = self.tasks.spawn(job.in_current_span());
        self.jobs.insert(key.to_owned(), Job { task, is_granted, waits });
    }
}

/// Passes on what went wrong in a task.
fn check(ended: Result<Result<(), Error>, JoinError>) -> Result<(), Error> {
    match ended.map_err(JoinError::try_into_panic) {
        Err(Ok(panic)) => resume_unwind(panic),
        Ok(Err(Error::Busy { .. } | Error::Drained)) | Err(Err(_)) => Ok(()),
        Ok(result) => result,
    }
}
