//! Which keys one node asks for, keeps and gives up.
//!
//! There are two [placements](super::placement). A key that nobody holds follows the placement over
//! all the workers. A key that is running follows the placement over the workers that have
//! [settled](super::workers), which means that they have been present for a while. So a node that
//! keeps restarting is handed no running key, and does not keep other nodes from getting their
//! share.
//!
//! | A key is | This node |
//! |---|---|
//! | placed here, by the placement that it goes by | queues for it, and so has it as soon as it is free |
//! | placed here by neither, and not held here | leaves its queue |
//! | placed here by neither, and held here | gives it up once another node waits, and keys may move |
//! | placed elsewhere, and has been free for a lease | tries to take it |
//!
//! The last two rules keep every key running while the nodes have different sets of keys.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hustings_proto::{Key, Limit};
use metrics::Gauge;
use tokio::task::JoinError;
use tokio::time::{Instant, sleep, sleep_until};

use super::job::{Group, Job, Tasks};
use super::key_set::KeySet;
use super::placement::place;
use super::workers::Workers;
use crate::api::key_watch::{HeldKey, Keys};
use crate::api::keys::users_key;
use crate::api::lease::Lease;
use crate::error::Error;
use crate::key_space;

/// A key that could not be taken is asked for again after a lease, or after this.
const LONGEST_RETRY: Duration = Duration::from_secs(5);

/// One node's part in one group.
pub(super) struct Share<W> {
    group: Arc<Group<W>>,
    tasks: Tasks,
    /// For each key that this node holds or asks for.
    jobs: BTreeMap<String, Job>,
    /// The keys that are placed here among all the workers, and among those that have settled.
    among_all: BTreeSet<String>,
    among_settled: BTreeSet<String>,
    /// The keys that are placed elsewhere, and that nobody has been seen to hold since then.
    free_since: BTreeMap<String, Instant>,
    refusals: Refusals,
}

/// The keys that this node could not take, and why.
struct Refusals {
    keys: BTreeMap<String, Error>,
    retry_at: Instant,
    /// How many of them run nowhere, as the log last said and as the metric shows.
    logged: usize,
    shown: Gauge,
}

impl<W, F> Share<W>
where
    W: Fn(String, Lease) -> F + Send + Sync + 'static,
    F: Future<Output = ()> + Send + 'static,
{
    pub(super) fn new(group: Group<W>, shortfall: Gauge) -> Self {
        let (tasks, jobs, among_all, among_settled, free_since, keys) = Default::default();
        let refusals = Refusals { keys, retry_at: Instant::now(), logged: 0, shown: shortfall };
        Self { group: Arc::new(group), tasks, jobs, among_all, among_settled, free_since, refusals }
    }

    /// Takes part until that fails, and then waits until all work has ended.
    pub(super) async fn run(mut self, keys: &KeySet) -> Error {
        let Err(error) = self.take_part(keys).await;
        while self.tasks.join_next().await.is_some() {}
        error
    }

    async fn take_part(&mut self, keys: &KeySet) -> Result<Infallible, Error> {
        let (node, group) = (self.group.node.clone(), self.group.name.clone());
        let (prefix, workers) =
            (users_key(&format!("{group}/"))?, Key::from(key_space::workers(&group)));
        let (me, nothing) = (Key::from([&workers, node.name()].concat()), Default::default());
        loop {
            let presence = match node.take_key(&me, &nothing, Limit::ONE, true).await {
                Err(error @ Error::StoreLimit { .. }) => {
                    tracing::warn!(group, %error, "cannot take part in a group yet");
                    sleep(self.retry_pause()).await;
                    continue;
                }
                presence => presence?,
            };
            let outcome = presence.run(|_| self.follow(&workers, &prefix, keys)).await;
            // The others queue for this node's keys from now on, while their work winds down.
            drop(presence);
            self.jobs.clear();
            self.free_since.clear();
            outcome.transpose()?;
        }
    }

    fn retry_pause(&self) -> Duration {
        self.group.node.shared.config.lease().min(LONGEST_RETRY)
    }

    /// Keeps this node's jobs in step with the workers, the keys and their holders.
    async fn follow(
        &mut self,
        workers: &Key,
        prefix: &Key,
        keys: &KeySet,
    ) -> Result<Infallible, Error> {
        let node = self.group.node.clone();
        let mut present = node.watch_prefix(workers.clone(), workers.clone()).await?;
        let mut holders = node.watch_prefix(prefix.clone(), prefix.clone()).await?;
        present.wait_for(|workers| workers.get(node.name()).is_some()).await?;
        let (mut keys, mut wanted) = (keys.subscribe(), Arc::default());
        let (mut workers, mut settled) =
            (Workers::new(Instant::now(), node.shared.config.settle_time()), 0);
        loop {
            let now = Instant::now();
            let is_news = workers.update(now, present.current().iter().map(HeldKey::key).collect());
            let (latest, steady) = (keys.borrow_and_update().clone(), workers.settled(now));
            if is_news || steady.len() != settled || !Arc::ptr_eq(&latest, &wanted) {
                (wanted, settled) = (latest, steady.len());
                self.place(&wanted, &workers.present(), &steady);
            }
            let due = self.adjust(now, &wanted, &holders.current(), &workers);
            tokio::select! {
                biased;
                latest = present.next() => drop(latest.ok_or(Error::Stopped)?),
                Ok(()) = keys.changed() => {}
                Some(ended) = self.tasks.join_next() => {
                    self.handle_end(ended)?;
                    while let Some(ended) = self.tasks.try_join_next() {
                        self.handle_end(ended)?;
                    }
                    self.jobs.retain(|_, job| !job.is_over());
                }
                latest = holders.next() => drop(latest.ok_or(Error::Stopped)?),
                () = sleep_until(due.unwrap_or(now)), if due.is_some() => {}
            }
        }
    }

    fn handle_end(
        &mut self,
        ended: Result<Result<(), (String, Error)>, JoinError>,
    ) -> Result<(), Error> {
        match ended {
            Ok(Ok(()) | Err((_, Error::Busy { .. } | Error::Drained))) => {}
            Ok(Err((_, Error::Stopped))) => return Err(Error::Stopped),
            Ok(Err((key, error))) => _ = self.refusals.keys.insert(key, error),
            Err(error) => {
                self.group.panics.increment(1);
                tracing::error!(group = self.group.name, %error, "the work for a key has failed as it was dropped");
            }
        }
        Ok(())
    }

    fn place(&mut self, keys: &BTreeSet<String>, present: &[&str], settled: &[&str]) {
        let own = |workers: &[&str]| {
            let Some(me) = workers.iter().position(|&name| name == self.group.node.name()) else {
                return BTreeSet::new();
            };
            let places = keys.iter().zip(place(keys.iter().map(String::as_str), workers));
            places.filter(|&(_, worker)| worker == me).map(|(key, _)| key.clone()).collect()
        };
        self.among_all = own(present);
        self.among_settled = if settled == present { self.among_all.clone() } else { own(settled) };
        self.jobs.retain(|key, _| keys.contains(key));
        self.free_since.retain(|key, _| keys.contains(key));
    }

    /// Applies the rules at the top of this file. Returns when time alone would change the outcome.
    fn adjust(
        &mut self,
        now: Instant,
        keys: &BTreeSet<String>,
        holders: &Keys,
        workers: &Workers,
    ) -> Option<Instant> {
        let lease = self.group.node.shared.config.lease();
        let may_retry = !self.refusals.keys.is_empty() && now >= self.refusals.retry_at;
        for key in keys {
            let (held, job) = (holders.get(key), self.jobs.get(key));
            let (among_all, among_settled) =
                (self.among_all.contains(key), self.among_settled.contains(key));
            let is_running = held.is_some_and(|held| workers.is_present(held.holder()));
            let is_placed_here = if is_running { among_settled } else { among_all };
            if is_placed_here || held.is_some() || job.is_some() {
                self.free_since.remove(key);
            }
            let waits = match job {
                Some(_) if among_all || among_settled => continue,
                Some(job) => {
                    let may_hand_over =
                        held.is_some_and(|held| held.waiters() > 0) && workers.may_move(now);
                    let ends = if job.is_granted() { may_hand_over } else { job.waits };
                    if ends {
                        self.jobs.remove(key);
                    }
                    continue;
                }
                None if self.refusals.keys.contains_key(key) && !may_retry => continue,
                None if is_placed_here => true,
                None if held.is_some() => continue,
                None if now >= *self.free_since.entry(key.clone()).or_insert(now) + lease => false,
                None => continue,
            };
            self.free_since.remove(key);
            let job = self.group.clone().start(key.clone(), waits, &mut self.tasks);
            self.jobs.insert(key.clone(), job);
        }
        let is_idle = |key: &str| keys.contains(key) && holders.get(key).is_none();
        let next_retry = may_retry.then(|| now + self.retry_pause());
        let retry_at = self.refusals.review(&self.group.name, is_idle, next_retry);
        let overdue = self.free_since.values().map(|&since| since + lease).filter(|&at| at > now);
        overdue.chain(workers.wake_at(now)).chain(retry_at).min()
    }
}

impl<W> Drop for Share<W> {
    fn drop(&mut self) {
        // The shutdown waits for them, so they need not be cut short with the call.
        if !self.group.node.shared.mailbox.is_open() {
            self.tasks.detach_all();
        }
    }
}

impl Refusals {
    /// Shows how many of the keys are idle. If they have just been asked for again, and so have a
    /// `next_retry`, it also logs that and forgets the others. Returns when to ask again.
    fn review(
        &mut self,
        group: &str,
        is_idle: impl Fn(&str) -> bool,
        next_retry: Option<Instant>,
    ) -> Option<Instant> {
        self.shown.set(self.keys.keys().filter(|key| is_idle(key)).count() as f64);
        if let Some(next_retry) = next_retry {
            self.retry_at = next_retry;
            self.keys.retain(|key, _| is_idle(key));
            let keys = self.keys.len();
            if std::mem::replace(&mut self.logged, keys) != keys
                && let Some((key, error)) = self.keys.first_key_value()
            {
                let first = format_args!("{key:.100}").to_string();
                tracing::warn!(group, keys, first, %error, "passing over keys that cannot be taken");
            }
        }
        (!self.keys.is_empty()).then_some(self.retry_at)
    }
}

impl Drop for Refusals {
    fn drop(&mut self) {
        self.shown.set(0);
    }
}
