//! Who holds each key, and who waits for it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Bound, Range};

use bytes::Bytes;

use crate::limit::Limit;
use crate::message::{Key, KeyInfo, KeyLimit};
use crate::peer::{CallId, Name};
use crate::rule::Rule;

/// One session's call for a key.
#[derive(Debug)]
pub(super) struct Claim {
    pub(super) node: Name,
    pub(super) call: CallId,
    pub(super) value: Bytes,
    pub(super) limit: Limit,
    pub(super) wait: bool,
    /// It holds the key once it has one.
    pub(super) token: Option<u64>,
}

/// The holders of a key in the order of their tokens, and then its waiters in the order of arrival.
type Queue = VecDeque<Claim>;

fn holders(queue: &Queue) -> usize {
    queue.partition_point(|claim| claim.token.is_some())
}

/// What has been decided about a claim.
#[derive(Debug)]
pub(super) enum Ruling {
    Granted(u64),
    Busy(Name),
}

#[derive(Debug, Default)]
pub(super) struct Table {
    keys: BTreeMap<Key, Queue>,
    claims: usize,
}

impl Table {
    fn queue(&mut self, key: Key) -> &mut Queue {
        // Most keys never have a second claim.
        self.keys.entry(key).or_insert_with(|| Queue::with_capacity(1))
    }

    /// Notes a grant of an earlier arbiter.
    pub(super) fn restore(&mut self, key: Key, claim: Claim) {
        let queue = self.queue(key);
        let at = queue.partition_point(|it| it.token.is_some() && it.token < claim.token);
        queue.insert(at, claim);
        self.claims += 1;
    }

    /// Puts `claim` at the back of the queue.
    pub(super) fn enqueue(&mut self, key: Key, claim: Claim) -> Result<(), KeyLimit> {
        if self.claims >= KeyLimit::CALLS_IN_ALL {
            return Err(KeyLimit::Cluster);
        }
        let queue = self.queue(key);
        if queue.len() > KeyLimit::WAITERS {
            return Err(KeyLimit::Waiters);
        }
        match Rule::ServeInOrder.holds() || claim.limit != Limit::SHARED {
            true => queue.push_back(claim),
            false => queue.insert(holders(queue), claim),
        }
        self.claims += 1;
        Ok(())
    }

    /// Takes out the claim of `node` and `call`, whether it holds the key or waits.
    pub(super) fn remove(&mut self, key: &Key, node: &Name, call: CallId) {
        let Some(queue) = self.keys.get_mut(key) else { return };
        if let Some(at) = queue.iter().position(|it| it.call == call && it.node == *node) {
            queue.remove(at);
            self.claims -= 1;
        }
        if queue.is_empty() {
            self.keys.remove(key);
        }
    }

    /// Grants what the [limits](crate::limit) allow, each under the next of `tokens`, and turns
    /// away the claims that would not wait. With `is_backlog` those may be anywhere in the queue,
    /// and not only last.
    pub(super) fn serve(
        &mut self,
        key: &Key,
        tokens: &mut Range<u64>,
        is_backlog: bool,
    ) -> Vec<(Name, CallId, Ruling)> {
        let mut rulings = Vec::new();
        let Some(queue) = self.keys.get_mut(key) else { return rulings };
        loop {
            let (held, granted) = (holders(queue), Limit::granted(queue.iter().map(|it| it.limit)));
            for (claim, token) in queue.range_mut(held..granted.max(held)).zip(&mut *tokens) {
                claim.token = Some(token);
                rulings.push((claim.node.clone(), claim.call, Ruling::Granted(token)));
            }
            let held = holders(queue);
            let from = if is_backlog { held } else { held.max(queue.len() - 1) };
            let hasty = (from..queue.len()).find(|&at| held > 0 && !queue[at].wait);
            let Some(Claim { node, call, .. }) = hasty.and_then(|at| queue.remove(at)) else {
                return rulings;
            };
            self.claims -= 1;
            rulings.push((node, call, Ruling::Busy(queue[0].node.clone())));
        }
    }

    pub(super) fn holders(&self, key: &Key) -> Vec<KeyInfo> {
        let Some(queue) = self.keys.get(key) else { return Vec::new() };
        let waiters = (queue.len() - holders(queue)) as u32;
        let info = |Claim { node, value, token, .. }: &Claim| {
            Some(KeyInfo { holder: node.clone(), token: (*token)?, value: value.clone(), waiters })
        };
        queue.iter().map_while(info).collect()
    }

    /// The keys that are held or awaited, and begin with `prefix`.
    pub(super) fn keys<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a Key> {
        let from = self.keys.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        from.map(|(key, _)| key).take_while(move |key| key.starts_with(prefix))
    }
}
