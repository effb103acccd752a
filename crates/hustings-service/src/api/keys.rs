//! Taking a key, and the guard that holds it.

use std::fmt;
use std::future::pending;
use std::ops::Deref;
use std::time::Duration;

use bytes::Bytes;
use hustings_proto::{Call, Key};
use tokio::time::{sleep, timeout};

use super::lease::{Guard, Lease};
use super::node::Node;
use crate::config::checked_value;
use crate::error::Error;
use crate::key_space::{MEMBERS, USERS};
use crate::limits::MAX_KEY_BYTES;
use crate::sync::lock;

/// `try_acquire` waits for an answer for at most this many leases. A founding takes one, and a
/// change of arbiter up to two.
const LEASES_TO_ANSWER: u32 = 4;

impl Node {
    /// Waits until this node holds `key`, which may be any text.
    ///
    /// No other call holds it meanwhile, on this node or another. Callers are served in the order
    /// in which they asked, and a node can hold and await any number of keys at once. If a holder
    /// dies or is cut off, its keys pass on after about a lease. It takes a majority of the voters.
    ///
    /// Cancelling this leaves the queue, and frees the key if it has just been granted.
    ///
    /// ```
    /// # use hustings_service::{Cluster, Error};
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let cluster = Cluster::in_process(&"complete:3".parse()?)?;
    /// let (one, other) = (cluster.node("n0")?, cluster.node("n1")?);
    ///
    /// let guard = one.acquire("migration/42").await?;
    /// let token = guard.token();
    /// assert!(matches!(other.try_acquire("migration/42").await, Err(Error::Busy { .. })));
    /// drop(guard);
    /// assert!(other.acquire("migration/42").await?.token() > token);
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::KeyTooLong`], [`Error::KeyLimit`], [`Error::StoreLimit`] or [`Error::Stopped`].
    pub async fn acquire(&self, key: impl AsRef<str>) -> Result<KeyGuard, Error> {
        self.key(key).acquire().await
    }

    /// Like [`acquire`](Self::acquire), but does not wait for another holder.
    ///
    /// # Errors
    /// Also [`Error::Busy`], which names the holder, and [`Error::KeyTimeout`] if the cluster has
    /// not answered in four leases.
    pub async fn try_acquire(&self, key: impl AsRef<str>) -> Result<KeyGuard, Error> {
        self.key(key).try_acquire().await
    }

    /// Like [`acquire`](Self::acquire), but gives up after `timeout`.
    ///
    /// # Errors
    /// Also [`Error::KeyTimeout`], which names the holder, or says why the cluster did not answer.
    pub async fn acquire_timeout(
        &self,
        key: impl AsRef<str>,
        timeout: Duration,
    ) -> Result<KeyGuard, Error> {
        self.key(key).acquire_timeout(timeout).await
    }

    /// Names a key, to give it a [value](KeyRequest::value) or to run work
    /// [while it is held](KeyRequest::while_held). Nothing is asked of the cluster yet.
    ///
    /// ```
    /// # use hustings_service::Cluster;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let node = Cluster::in_process(&"complete:3".parse()?)?.node("n0")?;
    /// let reports = node.key("reports").value("10.0.0.7:8080");
    /// reports.while_held(|lease| async move { println!("token {}", lease.token()) }).await?;
    /// # Ok(()) }
    /// ```
    pub fn key(&self, key: impl AsRef<str>) -> KeyRequest {
        KeyRequest { node: self.clone(), key: users_key(key.as_ref()), value: Bytes::new() }
    }

    /// Takes a key by its whole name, in any part of the [key space](crate::key_space).
    pub(super) async fn take_key(
        &self,
        key: &Key,
        value: &Bytes,
        wait: bool,
    ) -> Result<Guard, Error> {
        // A drained node is still here.
        let outlasts_drain = key.starts_with(MEMBERS);
        let call = Call::Acquire { key: key.clone(), value: value.clone(), wait, outlasts_drain };
        loop {
            match Guard::acquire(self, &call).await {
                Err(Error::Drained) if wait => self.in_service().await?,
                result => return result,
            }
        }
    }
}

/// The whole name of a user's key or prefix.
pub(super) fn users_key(name: &str) -> Result<Key, Error> {
    match name.len() {
        ..=MAX_KEY_BYTES => Ok([USERS, name].concat().into()),
        bytes => Err(Error::KeyTooLong { bytes }),
    }
}

/// A key that a node may take, from [`Node::key`]. It can be used again and again.
#[derive(Clone, Debug)]
#[must_use = "this takes no key until it is told to"]
pub struct KeyRequest {
    node: Node,
    key: Result<Key, Error>,
    value: Bytes,
}

impl KeyRequest {
    /// What [watchers](Node::watch_keys) see with the key while this request holds it, such as an
    /// address. One that is longer than [`MAX_VALUE_BYTES`](crate::MAX_VALUE_BYTES) fails each
    /// call with [`Error::ValueTooLong`].
    pub fn value(mut self, value: impl Into<Bytes>) -> Self {
        self.value = value.into();
        self
    }

    /// As [`Node::acquire`].
    ///
    /// # Errors
    /// As for that method.
    pub async fn acquire(&self) -> Result<KeyGuard, Error> {
        let shared = &self.node.shared;
        let _wait = shared.key_waits.begin(&*shared.clock);
        self.take(true).await
    }

    /// As [`Node::try_acquire`].
    ///
    /// # Errors
    /// As for that method.
    pub async fn try_acquire(&self) -> Result<KeyGuard, Error> {
        let limit = self.node.shared.config.lease() * LEASES_TO_ANSWER;
        timeout(limit, self.take(false)).await.unwrap_or_else(|_| Err(self.timed_out(limit, None)))
    }

    /// As [`Node::acquire_timeout`].
    ///
    /// # Errors
    /// As for that method.
    pub async fn acquire_timeout(&self, limit: Duration) -> Result<KeyGuard, Error> {
        let mut holder = None;
        // A call in the queue hears nothing, so shortly before the end this asks who is in the way.
        let enquiry = async {
            sleep(limit - limit.min(self.node.shared.config.lease()) / 2).await;
            match self.take(false).await {
                Ok(guard) => return guard,
                Err(Error::Busy { by }) => holder = Some(by),
                Err(_) => {}
            }
            pending().await
        };
        let either = async {
            tokio::select! {
                biased;
                result = self.acquire() => result,
                guard = enquiry => Ok(guard),
            }
        };
        let result = timeout(limit, either).await;
        result.unwrap_or_else(|_| Err(self.timed_out(limit, holder)))
    }

    /// Runs `work` whenever this node holds the key, until it finishes, and returns its result.
    /// This is an election by name.
    ///
    /// When the key is lost, the future of the work is dropped and the node queues again.
    /// Cancelling this drops the work, and then frees the key.
    ///
    /// # Errors
    /// As for [`Node::acquire`]. If the node stops, the work is dropped before the key is freed.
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

    async fn take(&self, wait: bool) -> Result<KeyGuard, Error> {
        let (key, value) = (self.key.clone()?, checked_value(self.value.clone())?);
        Ok(KeyGuard { guard: self.node.take_key(&key, &value, wait).await?, key })
    }

    fn timed_out(&self, timeout: Duration, holder: Option<String>) -> Error {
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
        let key = self.key.as_deref().map_or("", |key| &key[USERS.len()..]).to_owned();
        Error::KeyTimeout { key, timeout, holder, reason }
    }
}

/// A key that this node holds. Dropping it frees the key. Its other methods are those of [`Lease`].
#[must_use = "dropping the guard frees the key"]
pub struct KeyGuard {
    guard: Guard,
    key: Key,
}

impl KeyGuard {
    /// The name of the key.
    pub fn key(&self) -> &str {
        &self.key[USERS.len()..]
    }

    /// Frees the key, and waits until any node would find it free, or until the lease is lost. Once this
    /// has been called, cancelling it frees the key all the same.
    pub async fn release(self) {
        self.guard.release().await;
    }
}

impl Deref for KeyGuard {
    type Target = Lease;

    fn deref(&self) -> &Lease {
        self.guard.lease()
    }
}

impl fmt::Debug for KeyGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("KeyGuard").field(&self.key()).field(self.guard.lease()).finish()
    }
}
