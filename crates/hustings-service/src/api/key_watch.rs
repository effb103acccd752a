//! Following who holds which keys.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use hustings_proto::{Key, KeyInfo};
use tokio::sync::watch;

use super::keys::users_key;
use super::node::Node;
use crate::error::Error;
use crate::key_space::USERS;
use crate::mailbox::{Call, HeldKeys, OpenCall};

impl Node {
    /// Follows the keys whose names begin with `prefix`, which may be empty. It returns once it
    /// knows them all, which takes a majority of the voters. Cancelling this has no effect.
    ///
    /// ```
    /// # use hustings_service::Cluster;
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let cluster = Cluster::in_process(&"complete:3".parse()?)?;
    /// let _guard = cluster.node("n0")?.key("shards/7").value("10.0.0.7:8080").acquire().await?;
    ///
    /// let shards = cluster.node("n1")?.watch_keys("shards/").await?;
    /// let keys = shards.current();
    /// let shard = keys.get("shards/7").unwrap();
    /// assert!(shard.holder() == "n0" && shard.value() == "10.0.0.7:8080");
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::KeyTooLong`], [`Error::KeyLimit`] or [`Error::Stopped`].
    pub async fn watch_keys(&self, prefix: impl AsRef<str>) -> Result<KeyWatch, Error> {
        let prefix = users_key(prefix.as_ref())?;
        self.watch_prefix(prefix, USERS.into()).await
    }

    /// Follows keys in any part of the [key space](crate::key_space). Their names are shown without
    /// `hidden`, with which `prefix` begins.
    pub(super) async fn watch_prefix(&self, prefix: Key, hidden: Key) -> Result<KeyWatch, Error> {
        let call = |answer| Call::Watch(prefix, answer);
        let (mut copy, call) = self.shared.mailbox.call(call).await?;
        copy.mark_changed();
        Ok(KeyWatch { copy, hidden, _call: Arc::new(call) })
    }
}

/// A copy of some keys that is kept up to date, until its last clone is dropped.
///
/// It is news, not permission: it lags a little, and stands still while the node is cut off from
/// the voters. Only a valid guard entitles a node to act.
#[derive(Clone)]
pub struct KeyWatch {
    copy: watch::Receiver<HeldKeys>,
    hidden: Key,
    _call: Arc<OpenCall>,
}

impl KeyWatch {
    /// The keys as they were last heard to be.
    pub fn current(&self) -> Keys {
        Keys { held: self.copy.borrow().clone(), hidden: self.hidden.clone() }
    }

    /// The keys at once the first time, and then after each change. `None` once the node stops.
    ///
    /// A slow reader skips to the latest, and never holds the node up. Cancelling this loses nothing.
    pub async fn next(&mut self) -> Option<Keys> {
        self.copy.changed().await.ok()?;
        Some(Keys { held: self.copy.borrow_and_update().clone(), hidden: self.hidden.clone() })
    }

    /// Waits until the keys meet `condition`, as they may already. Cancelling this has no effect.
    ///
    /// # Errors
    /// [`Error::Stopped`] if the node stops first.
    pub async fn wait_for(
        &mut self,
        mut condition: impl FnMut(&Keys) -> bool,
    ) -> Result<Keys, Error> {
        self.copy.mark_changed();
        loop {
            let keys = self.next().await.ok_or(Error::Stopped)?;
            if condition(&keys) {
                return Ok(keys);
            }
        }
    }
}

impl fmt::Debug for KeyWatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyWatch").field("keys", &self.current().len()).finish_non_exhaustive()
    }
}

/// The keys that were held at one moment, from a [`KeyWatch`]. Clones are cheap.
#[derive(Clone, PartialEq, Eq)]
pub struct Keys {
    held: HeldKeys,
    hidden: Key,
}

impl Keys {
    /// The key with this name, if it is held. The name includes the prefix of the watch.
    pub fn get(&self, key: &str) -> Option<HeldKey<'_>> {
        self.held.get_key_value(&*[&self.hidden, key].concat()).map(|entry| self.show(entry))
    }

    /// Each key, in order of name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = HeldKey<'_>> {
        self.held.iter().map(|entry| self.show(entry))
    }

    /// How many keys there are.
    pub fn len(&self) -> usize {
        self.held.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    fn show<'a>(&self, (key, info): (&'a Key, &'a KeyInfo)) -> HeldKey<'a> {
        HeldKey { key: key.strip_prefix(&*self.hidden).unwrap_or(key), info }
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|held| (held.key, held.info))).finish()
    }
}

/// One of some [`Keys`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeldKey<'a> {
    key: &'a str,
    info: &'a KeyInfo,
}

impl<'a> HeldKey<'a> {
    /// Its name.
    pub fn key(self) -> &'a str {
        self.key
    }

    /// The node that holds it.
    pub fn holder(self) -> &'a str {
        &self.info.holder
    }

    /// The holder's fencing token.
    pub fn token(self) -> u64 {
        self.info.token
    }

    /// The [value](crate::KeyRequest::value) that the holder gave it, which may be empty.
    pub fn value(self) -> &'a Bytes {
        &self.info.value
    }

    /// How many calls wait for it.
    pub fn waiters(self) -> usize {
        self.info.waiters as usize
    }
}
