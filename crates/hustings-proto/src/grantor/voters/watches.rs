//! Who watches which keys, and what each has yet to be told.

use std::collections::{BTreeMap, BTreeSet};

use crate::message::Key;
use crate::peer::{CallId, Name};

#[derive(Debug)]
pub(super) struct Watch {
    prefix: Key,
    /// The keys that have changed since it was told of them. However often a key changes, a slow
    /// watcher is owed one item for it.
    pub(super) changed: BTreeSet<Key>,
    pub(super) is_up_to_date: bool,
}

#[derive(Debug, Default)]
pub(super) struct Watches {
    all: BTreeMap<(Name, CallId), Watch>,
    /// The watches of each prefix, by its length, so that a change costs a look-up for each length.
    by_prefix: BTreeMap<usize, BTreeMap<Key, BTreeSet<(Name, CallId)>>>,
}

impl Watches {
    /// Adds a watch that is owed these `keys`.
    pub(super) fn add(&mut self, id: (Name, CallId), prefix: Key, keys: BTreeSet<Key>) {
        self.remove(&id);
        self.by_prefix
            .entry(prefix.len())
            .or_default()
            .entry(prefix.clone())
            .or_default()
            .insert(id.clone());
        self.all.insert(id, Watch { prefix, changed: keys, is_up_to_date: false });
    }

    pub(super) fn remove(&mut self, id: &(Name, CallId)) {
        let Some(Watch { prefix, .. }) = self.all.remove(id) else { return };
        let prefixes = self.by_prefix.entry(prefix.len()).or_default();
        let watches = prefixes.entry(prefix.clone()).or_default();
        watches.remove(id);
        if watches.is_empty() {
            prefixes.remove(&prefix);
        }
        if prefixes.is_empty() {
            self.by_prefix.remove(&prefix.len());
        }
    }

    pub(super) fn of(&mut self, node: &Name) -> impl Iterator<Item = (CallId, &mut Watch)> {
        let own = (node.clone(), CallId(0))..=(node.clone(), CallId(u64::MAX));
        self.all.range_mut(own).map(|((_, call), watch)| (*call, watch))
    }

    /// Notes that `key` has changed, and adds the nodes that watch it to `nodes`.
    pub(super) fn touch(&mut self, key: &Key, nodes: &mut BTreeSet<Name>) {
        let prefixes = self.by_prefix.range(..=key.len());
        for id in prefixes.filter_map(|(&length, all)| all.get(key.get(..length)?)).flatten() {
            if let Some(watch) = self.all.get_mut(id) {
                watch.changed.insert(key.clone());
                watch.is_up_to_date = false;
                nodes.insert(id.0.clone());
            }
        }
    }
}
