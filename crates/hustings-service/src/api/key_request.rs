//! The options with which a node asks for one key or for several.

use std::collections::BTreeMap;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::join_all;
use hustings_proto::{GrantedBy, Key, KeyLimit, Limit};
use tokio::time::{Instant, sleep, timeout};

use super::key_guard::KeyGuard;
use super::lease::{Guard, Lease};
use super::node::Node;
use crate::config::checked_value;
use crate::error::Error;
use crate::key_space::USERS;
use crate::sync::lock;

/// `try_acquire` waits for an answer for at most this many leases. A founding takes one, and a
/// change of arbiter up to two.
const LEASES_TO_ANSWER: u32 = 4;

/// A key that a node may take, from [`Node::key`], or several, from [`Node::keys`]. It can be used
/// again and again. `G` is what it gives: one guard, or one for each key.
#[derive(Debug)]
#[must_use = "this takes no key until it is told to"]
pub struct KeyRequest<G = KeyGuard> {
    node: Node,
    /// In order of name, each with its place among the guards.
    keys: Result<Arc<BTreeMap<Key, usize>>, Error>,
    value: Bytes,
    /// `None` if the key is shared with any number.
    limit: Option<usize>,
    wrap: fn(Vec<KeyGuard>) -> G,
}

/// For how long a call waits.
#[derive(Clone, Copy)]
enum Patience {
    Endless,
    /// For other holders too, or only for an answer. Each has when the call began, and its time.
    ForHolders(Instant, Duration),
    ForAnswer(Instant, Duration),
}

impl<G> KeyRequest<G> {
    pub(super) fn new(
        node: Node,
        names: impl Iterator<Item = Result<Key, Error>>,
        wrap: fn(Vec<KeyGuard>) -> G,
    ) -> Self {
        let mut keys = BTreeMap::new();
        let named = names
            .enumerate()
            .try_for_each(|(at, key)| key.map(|key| _ = keys.entry(key).or_insert(at)));
        let keys =
            named.and_then(|()| (!keys.is_empty()).then(|| keys.into()).ok_or(Error::NoKeys));
        Self { node, keys, value: Bytes::new(), limit: Some(1), wrap }
    }

    /// What [watchers](Node::watch_keys) see with the key while this request holds it, such as an
    /// address. One that is longer than [`MAX_VALUE_BYTES`](crate::MAX_VALUE_BYTES) fails each
    /// call with [`Error::ValueTooLong`].
    pub fn value(mut self, value: impl Into<Bytes>) -> Self {
        self.value = value.into();
        self
    }

    /// Lets the key have up to this many `holders` at once, which makes it a semaphore.
    ///
    /// Callers need not agree on the number: the lowest limit among the holders counts, and a plain
    /// request has the limit 1. A holder that dies takes up only its own place.
    ///
    /// A limit of 0 fails each call with [`Error::ZeroLimit`], and one above 10,000, or 32 on
    /// Kubernetes, with [`Error::TooManyHolders`].
    ///
    /// A call is granted when its place in the key's queue, counting the holders, is within its own
    /// limit and that of every call before it. Tokens rise in the order of the queue. Each grant
    /// reads all the key's holders, so hundreds of them are cheap and thousands are slow.
    ///
    /// ```
    /// # use hustings_service::Cluster;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let node = Cluster::in_process(&"complete:3".parse()?)?.node("n0")?;
    /// let partner = node.key("partner").limit(2);
    /// let _both = (partner.acquire().await?, partner.acquire().await?);
    /// assert!(partner.try_acquire().await.is_err());
    /// # Ok(()) }
    /// ```
    pub fn limit(mut self, holders: usize) -> Self {
        self.limit = Some(holders);
        self
    }

    /// Holds the key beside any others that share it, but never beside a plain holder. That makes it
    /// a read-write lock, of which this is the reader. It takes the place of any [limit](Self::limit).
    ///
    /// A reader that comes after a waiting writer waits too, so readers starve no writer. For the
    /// same reason, to ask for a key again while sharing it can wait for ever.
    pub fn shared(mut self) -> Self {
        self.limit = None;
        self
    }

    /// As [`Node::acquire`] or [`Node::acquire_all`].
    ///
    /// # Errors
    /// As for those methods.
    pub async fn acquire(&self) -> Result<G, Error> {
        let shared = &self.node.shared;
        let _wait = shared.key_waits.begin(&*shared.clock);
        self.take_all(Patience::Endless).await
    }

    /// As [`Node::try_acquire`].
    ///
    /// # Errors
    /// As for that method.
    pub async fn try_acquire(&self) -> Result<G, Error> {
        let time = self.node.shared.config.lease() * LEASES_TO_ANSWER;
        self.take_all(Patience::ForAnswer(Instant::now(), time)).await
    }

    /// As [`Node::acquire_timeout`].
    ///
    /// # Errors
    /// As for that method.
    pub async fn acquire_timeout(&self, limit: Duration) -> Result<G, Error> {
        let shared = &self.node.shared;
        let _wait = shared.key_waits.begin(&*shared.clock);
        self.take_all(Patience::ForHolders(Instant::now(), limit)).await
    }

    /// Takes the keys one by one, in order of name. A call that waits then holds only keys that come
    /// before the one that it waits for, so no calls can wait for each other in a circle.
    async fn take_all(&self, patience: Patience) -> Result<G, Error> {
        let (keys, limit) = (self.keys.clone()?, self.checked_limit()?);
        checked_value(self.value.clone())?;
        let mut held: Vec<KeyGuard> = Vec::with_capacity(keys.len());
        let mut rest = keys.keys();
        while let Some(key) = rest.next() {
            let take = self.take(key, limit, patience);
            // A node's keys are lost or recalled together, so the first stands for all.
            let taken = match held.first() {
                None => Some(take.await),
                Some(first) => tokio::select! {
                    biased;
                    _ = first.guard.lease().stopped() => None,
                    taken = take => Some(taken),
                },
            };
            match taken {
                Some(Ok(guard)) => held.push(KeyGuard { guard, key: key.clone() }),
                // The cluster has just answered, so it costs little to see the others freed.
                Some(Err(busy @ Error::Busy { .. })) => {
                    join_all(held.into_iter().map(KeyGuard::release)).await;
                    return Err(busy);
                }
                Some(Err(error)) => return Err(error),
                None => (held, rest) = (Vec::new(), keys.keys()),
            }
        }
        held.sort_by_key(|guard| keys[&guard.key]);
        Ok((self.wrap)(held))
    }

    async fn take(&self, key: &Key, limit: Limit, patience: Patience) -> Result<Guard, Error> {
        let take = |wait| self.node.take_key(key, &self.value, limit, wait);
        let (waits, time, left) = match patience {
            Patience::Endless => return take(true).await,
            Patience::ForHolders(began, time) => (true, time, time.saturating_sub(began.elapsed())),
            Patience::ForAnswer(began, time) => (false, time, time.saturating_sub(began.elapsed())),
        };
        let mut holder = None;
        // A call in the queue hears nothing, so shortly before the end this asks who is in the way.
        let enquiry = async {
            sleep(left - left.min(self.node.shared.config.lease()) / 2).await;
            match take(false).await {
                Ok(guard) => return guard,
                Err(Error::Busy { by }) => holder = Some(by),
                Err(_) => {}
            }
            pending().await
        };
        let either = async {
            tokio::select! {
                biased;
                result = take(waits) => result,
                guard = enquiry, if waits => Ok(guard),
            }
        };
        // Boxed, so that a plain `acquire` does not carry the room for all this.
        let result = Box::pin(timeout(left, either)).await;
        result.unwrap_or_else(|_| Err(self.timed_out(key, time, holder)))
    }

    fn checked_limit(&self) -> Result<Limit, Error> {
        let (store, limit) = match self.node.shared.config.settings.granted_by {
            GrantedBy::Voters(_) => ("the voters", KeyLimit::WAITERS),
            GrantedBy::Store(store) => (store.name, store.max_holders),
        };
        match self.limit {
            None => Ok(Limit::SHARED),
            Some(0) => Err(Error::ZeroLimit),
            Some(holders) if holders > limit => Err(Error::TooManyHolders { store, limit }),
            Some(holders) => Ok(Limit::new(holders as u32)),
        }
    }

    fn timed_out(&self, key: &Key, timeout: Duration, holder: Option<String>) -> Error {
        let seen = self.node.snapshot();
        let own = seen.storage_error().map(|error| (seen.name().into(), error.into()));
        let failing = lock(&self.node.shared.storage_errors).clone().into_iter().chain(own);
        let failing =
            failing.map(|(name, error)| format!("`{name}` cannot store its votes: {error}"));
        let failing = Vec::from_iter(failing);
        let reason = match &holder {
            Some(me) if me == seen.name() => "another call on this node holds it".into(),
            Some(holder) => format!("`{holder}` holds it"),
            None if seen.is_drained() => Error::Drained.to_string(),
            None if seen.store_error().is_some() => {
                let (store, error) = seen.store().zip(seen.store_error()).unwrap_or_default();
                format!("cannot use {store}: {error}")
            }
            None if seen.has_quorum() && !failing.is_empty() => failing.join("; "),
            None if seen.has_quorum() => {
                "the cluster has not answered yet, as happens for a lease or two after a start or \
                 a failure; allow longer"
                    .into()
            }
            None => {
                let errors = seen.link_errors().map(|(name, error)| format!("{name}: {error}"));
                let reasons = seen.obstacles().map(String::from).chain(errors);
                let reasons: String = reasons.map(|reason| format!("; {reason}")).collect();
                format!("no majority of the voters answers{reasons}")
            }
        };
        Error::KeyTimeout { key: key[USERS.len()..].into(), timeout, holder, reason }
    }
}

impl KeyRequest {
    /// Runs `work` whenever this node holds the key, until it finishes, and returns its result.
    /// This is an election by name.
    ///
    /// When the key is lost, the work is dropped or may [wind down](Lease::lost), and the node queues
    /// again. Cancelling this drops the work, and then frees the key.
    ///
    /// # Errors
    /// As for [`Node::acquire`]. If the node stops, the work has ended before the key is freed.
    pub async fn while_held<F: Future>(
        &self,
        mut work: impl FnMut(Lease) -> F,
    ) -> Result<F::Output, Error> {
        loop {
            if let Some(output) = self.acquire().await?.guard.run(&mut work).await {
                return Ok(output);
            }
        }
    }
}

/// A derive would ask for guards that can be cloned.
impl<G> Clone for KeyRequest<G> {
    fn clone(&self) -> Self {
        let Self { node, keys, value, .. } = self;
        Self { node: node.clone(), keys: keys.clone(), value: value.clone(), ..*self }
    }
}
