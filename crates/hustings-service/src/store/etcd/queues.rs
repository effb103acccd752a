//! What the claims in a queue imply, both for a claim that waits and for a watcher's copy of the
//! queue.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use etcd_client::KeyValue;
use hustings_proto::{Claim, Key, KeyInfo, Limit, WatchUpdate};

use super::layout::{Layout, decode, limit, token};

pub(super) fn limits(claims: &[&KeyValue]) -> impl Iterator<Item = Limit> {
    claims.iter().copied().map(limit)
}

/// The paths of a few claims among those `before` a `claim` that must wait, nearest first. It
/// cannot be granted while all of these stay: one has the lowest limit, and together they are as
/// many as that allows.
pub(super) fn blockers(claim: &Claim, before: &[&KeyValue]) -> HashSet<Vec<u8>> {
    let lowest = limits(before).fold(claim.limit, Limit::min);
    let mut strictest_first = before.to_vec();
    strictest_first.sort_by_cached_key(|&other| limit(other) > lowest);
    strictest_first.iter().take(lowest.get() as usize).map(|it| it.key().to_vec()).collect()
}

#[derive(Default)]
pub(super) struct Queues {
    /// The claims to each key, by the revision that created them.
    queues: HashMap<Key, BTreeMap<i64, (Limit, KeyInfo)>>,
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
        queue.insert(claim.create_revision(), (limit(claim), info));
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
            let holders = self.queues.get(&key).map(|queue| {
                let granted = Limit::granted(queue.values().map(|&(limit, _)| limit));
                let waiters = (queue.len() - granted) as u32;
                queue
                    .values()
                    .take(granted)
                    .map(|(_, info)| KeyInfo { waiters, ..info.clone() })
                    .collect()
            });
            tell(WatchUpdate::Key(key, holders.unwrap_or_default()));
        }
        tell(WatchUpdate::UpToDate);
    }
}
