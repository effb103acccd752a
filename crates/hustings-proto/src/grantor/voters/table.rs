//! Who holds each key, and who waits for it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Bound, Range};

use bytes::Bytes;

use crate::message::{Key, KeyInfo, KeyLimit};
use crate::peer::{CallId, Name};

/// One session's call for a key.
#[derive(Clone, Debug)]
pub(super) struct Claim {
    pub(super) node: Name,
    pub(super) call: CallId,
    pub(super) value: Bytes,
    pub(super) wait: bool,
}

#[derive(Debug, Default)]
struct Entry {
    holder: Option<(Claim, u64)>,
    waiters: VecDeque<Claim>,
}

/// What has been decided about a claim.
#[derive(Debug)]
pub(super) enum Ruling {
    Granted(u64),
    Busy(Name),
}

#[derive(Debug, Default)]
pub(super) struct Table {
    keys: BTreeMap<Key, Entry>,
    claims: usize,
}

impl Table {
    /// Notes a grant of an earlier arbiter.
    pub(super) fn restore(&mut self, key: Key, claim: Claim, token: u64) {
        let earlier = self.keys.entry(key).or_default().holder.replace((claim, token));
        self.claims += usize::from(earlier.is_none());
    }

    /// Puts `claim` at the back of the queue.
    pub(super) fn enqueue(&mut self, key: Key, claim: Claim) -> Result<(), KeyLimit> {
        if self.claims >= KeyLimit::CALLS_IN_ALL {
            return Err(KeyLimit::Cluster);
        }
        let waiters = &mut self.keys.entry(key).or_default().waiters;
        if waiters.len() >= KeyLimit::WAITERS {
            return Err(KeyLimit::Waiters);
        }
        waiters.push_back(claim);
        self.claims += 1;
        Ok(())
    }

    /// Takes out the claim of `node` and `call`, whether it holds the key or waits.
    pub(super) fn remove(&mut self, key: &Key, node: &Name, call: CallId) {
        let Some(entry) = self.keys.get_mut(key) else { return };
        let is_it = |claim: &Claim| claim.call == call && claim.node == *node;
        let held = entry.holder.take_if(|(claim, _)| is_it(claim)).map(|(claim, _)| claim);
        let removed = held.or_else(|| entry.waiters.remove(entry.waiters.iter().position(is_it)?));
        self.claims -= usize::from(removed.is_some());
        if entry.holder.is_none() && entry.waiters.is_empty() {
            self.keys.remove(key);
        }
    }

    /// Gives a free key to its first waiter under the next of `tokens`, and turns away the claims
    /// that would not wait. With `is_backlog` those may be anywhere in the queue, and not only last.
    pub(super) fn serve(
        &mut self,
        key: &Key,
        tokens: &mut Range<u64>,
        is_backlog: bool,
    ) -> Vec<(Claim, Ruling)> {
        let mut rulings = Vec::new();
        let Some(Entry { holder, waiters }) = self.keys.get_mut(key) else { return rulings };
        if holder.is_none()
            && let Some(token) = tokens.next()
            && let Some(first) = waiters.pop_front()
        {
            *holder = Some((first.clone(), token));
            rulings.push((first, Ruling::Granted(token)));
            if waiters.is_empty() {
                *waiters = VecDeque::new();
            }
        }
        if let Some((holder, _)) = holder
            && (is_backlog || waiters.back().is_some_and(|last| !last.wait))
        {
            let (patient, hasty): (VecDeque<_>, VecDeque<_>) =
                waiters.drain(..).partition(|claim| claim.wait);
            (*waiters, self.claims) = (patient, self.claims - hasty.len());
            rulings
                .extend(hasty.into_iter().map(|claim| (claim, Ruling::Busy(holder.node.clone()))));
        }
        rulings
    }

    pub(super) fn info(&self, key: &Key) -> Option<KeyInfo> {
        let Entry { holder, waiters } = self.keys.get(key)?;
        let (Claim { node, value, .. }, token) = holder.clone()?;
        Some(KeyInfo { holder: node, token, value, waiters: waiters.len() as u32 })
    }

    /// The keys that are held or awaited, and begin with `prefix`.
    pub(super) fn keys<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a Key> {
        let from = self.keys.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from.map(|(key, _)| key).take_while(move |key| key.starts_with(prefix))
    }
}
