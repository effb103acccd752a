//! Following who holds which keys.

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use futures::Stream;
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
        Ok(KeyWatch { copy, hidden, change: None, call: Arc::new(call) })
    }
}

/// A copy of some keys that is kept up to date, until its last clone is dropped. It is also a
/// [`Stream`] of what [`next`](Self::next) gives.
///
/// It is news, not permission: it lags a little, and stands still while the node is cut off from
/// the voters. Only a valid guard entitles a node to act.
pub struct KeyWatch {
    copy: watch::Receiver<HeldKeys>,
    hidden: Key,
    /// Waits for the next change, and tells whether there was one before the node stopped.
    change: Option<Pin<Box<dyn Future<Output = bool> + Send + Sync>>>,
    call: Arc<OpenCall>,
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
        poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await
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
        self.change = None;
        loop {
            let keys = self.next().await.ok_or(Error::Stopped)?;
            if condition(&keys) {
                return Ok(keys);
            }
        }
    }
}

impl Stream for KeyWatch {
    type Item = Keys;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Keys>> {
        let Self { copy, hidden, change, .. } = &mut *self;
        let changed = change.get_or_insert_with(|| {
            let mut copy = copy.clone();
            Box::pin(async move { copy.changed().await.is_ok() })
        });
        let has_changed = ready!(changed.as_mut().poll(cx));
        *change = None;
        let latest = || Keys { held: copy.borrow_and_update().clone(), hidden: hidden.clone() };
        Poll::Ready(has_changed.then(latest))
    }
}

impl Clone for KeyWatch {
    fn clone(&self) -> Self {
        let Self { copy, hidden, call, .. } = self;
        Self { copy: copy.clone(), hidden: hidden.clone(), change: None, call: call.clone() }
    }
}

impl fmt::Debug for KeyWatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyWatch").field("keys", &self.current().len()).finish_non_exhaustive()
    }
}

/// The keys that were held at one moment, from a [`KeyWatch`]. Clones are cheap.
///
/// A key with several holders has an entry for each of them.
#[derive(Clone, PartialEq, Eq)]
pub struct Keys {
    held: HeldKeys,
    hidden: Key,
}

impl Keys {
    /// The key with this name, if it is held. The name includes the prefix of the watch. Of several
    /// holders, this gives the earliest.
    pub fn get(&self, key: &str) -> Option<HeldKey<'_>> {
        self.holders(key).next()
    }

    /// Each holder of the key with this name, in order of token.
    pub fn holders(&self, key: &str) -> impl Iterator<Item = HeldKey<'_>> + use<'_> {
        let key = Key::from([&self.hidden, key].concat());
        self.held.range((key.clone(), 0)..=(key, u64::MAX)).map(|entry| self.show(entry))
    }

    /// Each entry, in order of name and then of token.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = HeldKey<'_>> {
        self.held.iter().map(|entry| self.show(entry))
    }

    /// How many entries there are.
    pub fn len(&self) -> usize {
        self.held.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    fn show<'a>(&self, ((key, _), info): (&'a (Key, u64), &'a KeyInfo)) -> HeldKey<'a> {
        HeldKey { key: key.strip_prefix(&*self.hidden).unwrap_or(key), info }
    }
}

impl<'a> IntoIterator for &'a Keys {
    type Item = HeldKey<'a>;
    type IntoIter = Box<dyn ExactSizeIterator<Item = HeldKey<'a>> + Send + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.iter())
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|held| (held.key, held.info))).finish()
    }
}

/// One holder of one of some [`Keys`].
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
