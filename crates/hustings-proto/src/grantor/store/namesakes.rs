//! Detecting another running node with the same name as this one. Nodes that use a store need not
//! be linked, so they find out through the store.
//!
//! Each run of a node holds a key of its own, under a prefix made from the node's name. A second
//! key under that prefix proves nothing by itself, since a run that crashed may have left it. But
//! if it was granted after ours, it belongs to a node that ran while we did. We then take our own
//! key again. That makes ours the later grant, so the other node detects us in the same way.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crate::message::Key;
use crate::peer::Peer;
use crate::store_io::WatchUpdate;
use crate::time::Time;

/// A namesake's key is gone for a moment when it is taken again.
const GAP: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Namesakes {
    pub(super) prefix: Key,
    pub(super) own: Key,
    /// The keys that are held under the prefix, and those known to be of namesakes.
    tokens: BTreeMap<Key, u64>,
    known: BTreeSet<Key>,
    /// Until when to say that there is one.
    pub(super) shown_until: Option<Time>,
}

impl Namesakes {
    pub(super) fn new(me: &Peer) -> Self {
        // With the length in it, no name's prefix begins with another's.
        let prefix = format!("n/{}/{}/", me.name.len(), me.name);
        let (own, (tokens, known)) =
            (format!("{prefix}{:x}", me.incarnation).into(), Default::default());
        Self { prefix: prefix.into(), own, tokens, known, shown_until: None }
    }

    /// Returns whether this shows a new one.
    pub(super) fn handle_update(&mut self, now: Time, update: WatchUpdate) -> bool {
        let known = self.known.len();
        match update {
            WatchUpdate::Reset => self.tokens.clear(),
            WatchUpdate::Key(key, holders) => match holders.first() {
                Some(holder) => _ = self.tokens.insert(key, holder.token),
                None => _ = self.tokens.remove(&key),
            },
            WatchUpdate::UpToDate => {
                if let Some(ours) = self.tokens.get(&self.own) {
                    let later =
                        self.tokens.iter().filter(|&(key, token)| (token, key) > (ours, &self.own));
                    self.known.extend(later.map(|(key, _)| key.clone()));
                }
                self.shown_until = match self.tokens.keys().any(|key| self.known.contains(key)) {
                    true => Some(Time::NEVER),
                    false => self.shown_until.map(|until| until.min(now + GAP)),
                };
            }
        }
        self.known.len() > known
    }
}
