//! The keys that are to be spread.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::watch;

/// The keys that [`Node::distribute`](crate::Node::distribute) spreads. Clones share one set, so keep
/// one to change it.
///
/// Any list of strings converts into one, or can be collected into one.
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

    /// Whether `key` is in the set.
    pub fn contains(&self, key: &str) -> bool {
        self.0.borrow().contains(key)
    }

    /// How many keys there are.
    pub fn len(&self) -> usize {
        self.0.borrow().len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    pub(super) fn subscribe(&self) -> watch::Receiver<Arc<BTreeSet<String>>> {
        self.0.subscribe()
    }
}

impl<K: Into<String>> FromIterator<K> for KeySet {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        let set = Self::new();
        set.replace(keys);
        set
    }
}

impl<I: IntoIterator<Item: Into<String>>> From<I> for KeySet {
    fn from(keys: I) -> Self {
        Self::from_iter(keys)
    }
}
