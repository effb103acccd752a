//! Taking keys.

use std::time::Duration;

use bytes::Bytes;
use hustings_proto::{Call, Key, Limit};

use super::key_guard::KeyGuard;
use super::key_request::KeyRequest;
use super::lease::Guard;
use super::node::Node;
use crate::error::Error;
use crate::key_space::{MEMBERS, USERS};
use crate::limits::MAX_KEY_BYTES;

impl Node {
    /// Waits until this node holds `key`, which may be any text.
    ///
    /// No other call holds it meanwhile, on this node or another. Callers are served in the order
    /// in which they asked, and a node can hold and await any number of keys at once. If a holder
    /// dies or is cut off, its keys pass on after about a lease. It takes a majority of the voters.
    ///
    /// Cancelling this leaves the queue, and frees the key if it has just been granted.
    ///
    /// Keys are not re-entrant, so to ask for one that the same task holds waits for ever. So do
    /// two nodes that take two keys one by one in opposite orders: use
    /// [`acquire_all`](Self::acquire_all).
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

    /// Waits until this node holds all of `keys`. Returns their guards in the order in which they were
    /// named, and a key that is named twice counts once.
    ///
    /// Two such calls cannot deadlock, whichever order each names its keys in. If this fails or is
    /// cancelled, it holds none of them. While it waits for one key, it may hold others.
    ///
    /// ```
    /// # use hustings_service::Cluster;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let node = Cluster::in_process(&"complete:3".parse()?)?.node("n0")?;
    /// let accounts = node.acquire_all(["account/2", "account/1"]).await?;
    /// assert_eq!(accounts[0].key(), "account/2");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// As for [`acquire`](Self::acquire), or [`Error::NoKeys`].
    pub async fn acquire_all(
        &self,
        keys: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Vec<KeyGuard>, Error> {
        self.keys(keys).acquire().await
    }

    /// Names several keys, to take them together as [`acquire_all`](Self::acquire_all) does, but with a
    /// limit, a value or a timeout. Nothing is asked of the cluster yet.
    pub fn keys(&self, keys: impl IntoIterator<Item: AsRef<str>>) -> KeyRequest<Vec<KeyGuard>> {
        let keys = keys.into_iter().map(|key| users_key(key.as_ref()));
        KeyRequest::new(self.clone(), keys, |guards| guards)
    }

    /// Names a key, to give it a [value](KeyRequest::value) or a [limit](KeyRequest::limit), to
    /// [share](KeyRequest::shared) it, or to run work [while it is held](KeyRequest::while_held).
    /// Nothing is asked of the cluster yet.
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
        KeyRequest::new(self.clone(), [users_key(key.as_ref())].into_iter(), |mut one| {
            one.remove(0)
        })
    }

    /// Takes a key by its whole name, in any part of the [key space](crate::key_space).
    pub(super) async fn take_key(
        &self,
        key: &Key,
        value: &Bytes,
        limit: Limit,
        wait: bool,
    ) -> Result<Guard, Error> {
        // A drained node is still here.
        let outlasts_drain = key.starts_with(MEMBERS);
        let call =
            Call::Acquire { key: key.clone(), value: value.clone(), limit, wait, outlasts_drain };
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
