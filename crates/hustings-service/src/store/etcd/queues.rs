//! A watcher's copy of some queues.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use etcd_client::KeyValue;
use hustings_proto::{Key, KeyInfo, WatchUpdate};

use super::layout::{Layout, decode, token};

#[derive(Default)]
pub(super) struct Queues {
    /// The claims to each key, by the revision that created them.
    queues: HashMap<Key, BTreeMap<i64, KeyInfo>>,
    /// By path, which is all that a deletion names.
    created: HashMap<Vec<u8>, i64>,
    changed: BTreeSet<Key>,
}

impl Queues {
    pub(super) fn put(&mut self, layout: &Layout, claim: &KeyValue) {
        let Some(key) = layout.key(claim.key()) else { return };
        self.created.insert(claim.key().to_vec(), claim.create_revision());
        let queue = self.queues.entry(key.clone()).or_default();
        let (holder, value) = decode(claim.value());
        let info = KeyInfo { holder, token: token(claim), value, waiters: 0 };
        queue.insert(claim.create_revision(), info);
        self.changed.insert(key);
    }

    pub(super) fn delete(&mut self, layout: &Layout, path: &[u8]) {
        if let Some((key, created)) = layout.key(path).zip(self.created.remove(path))
            && let Some(queue) = self.queues.get_mut(&key)
        {
            queue.remove(&created);
            if queue.is_empty() {
                self.queues.remove(&key);
            }
            self.changed.insert(key);
        }
    }

    /// Tells of all that has changed since the last time.
    pub(super) fn flush(&mut self, tell: &mut dyn FnMut(WatchUpdate)) {
        for key in std::mem::take(&mut self.changed) {
            let info = self.queues.get(&key).and_then(|queue| {
                let first = queue.values().next()?.clone();
                Some(KeyInfo { waiters: queue.len() as u32 - 1, ..first })
            });
            tell(WatchUpdate::Key(key, info));
        }
        tell(WatchUpdate::UpToDate);
    }
}
