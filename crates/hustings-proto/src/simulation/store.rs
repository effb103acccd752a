//! A model of a store.
//!
//! It comes in two kinds. The first, like etcd and PostgreSQL, queues claims and keeps them for as
//! long as their session lasts. The second, like Kubernetes, has neither queues nor sessions, and
//! each claim expires by itself. That kind records at most one waiter, and only one whose limit is
//! lower than the holders'.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::agenda::Caller;
use crate::limit::Limit;
use crate::message::{Key, KeyInfo};
use crate::store_io::{Batch, Claim, SessionId, Standing, StoreAnswer, StoreCall};
use crate::time::Time;

#[derive(Debug, Default)]
pub(super) struct Store {
    pub(super) has_sessions: bool,
    pub(super) data: Data,
    /// What a standby has of that.
    pub(super) standby: Data,
    /// The last token. It follows a clock, so a failover does not take it back.
    token: u64,
    /// A promoted standby grants nothing until then.
    pub(super) grants_from: Time,
    pub(super) next_expiry: Time,
    /// The nodes that cannot reach it, and those whose calls go wrong now and then.
    pub(super) cut_off: BTreeSet<usize>,
    pub(super) flaky: BTreeSet<usize>,
    pub(super) waits: BTreeMap<Caller, (SessionId, Arc<Claim>)>,
    pub(super) watches: BTreeMap<Caller, Watch>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Data {
    pub(super) sessions: BTreeMap<SessionId, Time>,
    /// Those at the front of a queue hold its key, once they have tokens.
    pub(super) queues: BTreeMap<Key, Vec<Row>>,
}

#[derive(Clone, Debug)]
pub(super) struct Row {
    pub(super) session: SessionId,
    claim: Arc<Claim>,
    pub(super) token: Option<u64>,
    pub(super) expires: Time,
}

#[derive(Debug)]
pub(super) struct Watch {
    pub(super) prefix: Key,
    pub(super) shown: Option<BTreeMap<Key, Vec<KeyInfo>>>,
    /// When its latest news arrives.
    pub(super) arrives: Time,
}

impl Data {
    pub(super) fn row(&mut self, session: SessionId, claim: &Claim) -> Option<&mut Row> {
        let mut queue = self.queues.get_mut(&claim.key)?.iter_mut();
        queue.find(|row| (row.session, row.claim.number) == (session, claim.number))
    }

    fn remove(&mut self, is_gone: impl Fn(&Row) -> bool) {
        self.queues.values_mut().for_each(|queue| queue.retain(|row| !is_gone(row)));
        self.queues.retain(|_, queue| !queue.is_empty());
    }

    fn release(&mut self, session: SessionId, claims: &[Arc<Claim>]) {
        self.remove(|row| {
            row.session == session && claims.iter().any(|it| it.number == row.claim.number)
        });
    }

    pub(super) fn end_session(&mut self, session: SessionId) {
        self.sessions.remove(&session);
        self.remove(|row| row.session == session);
    }

    /// Whether a claim that has no place would get the key, and else whether it would be the one waiter.
    pub(super) fn prospects(&self, claim: &Claim) -> (bool, bool) {
        let mut limits =
            self.queues.get(&claim.key).into_iter().flatten().map(|row| row.claim.limit);
        (claim.limit.is_granted_behind(limits.clone()), limits.all(|limit| claim.limit < limit))
    }

    pub(super) fn holders(&self, prefix: &str) -> BTreeMap<Key, Vec<KeyInfo>> {
        let queues = self.queues.iter().filter(|(key, _)| key.starts_with(prefix));
        let info = |Row { claim, token, .. }: &Row| {
            Some(KeyInfo {
                holder: claim.holder.clone(),
                token: (*token)?,
                value: claim.value.clone(),
                waiters: 0,
            })
        };
        let held =
            queues.map(|(key, queue)| (key.clone(), Vec::from_iter(queue.iter().map_while(info))));
        held.filter(|(_, holders)| !holders.is_empty()).collect()
    }
}

impl Store {
    /// Drops what has expired, and grants what the limits allow.
    pub(super) fn settle(&mut self, now: Time) {
        let over = self.data.sessions.iter().filter(|&(_, &expires)| now >= expires);
        Vec::from_iter(over.map(|(&id, _)| id))
            .into_iter()
            .for_each(|id| self.data.end_session(id));
        self.data.remove(|row| now >= row.expires);
        for queue in self.data.queues.values_mut().filter(|_| now >= self.grants_from) {
            let granted = Limit::granted(queue.iter().map(|row| row.claim.limit));
            for row in queue[..granted].iter_mut().filter(|row| row.token.is_none()) {
                self.token += 1;
                row.token = Some(self.token);
            }
        }
    }

    fn has_session(&self, session: SessionId) -> bool {
        !self.has_sessions || self.data.sessions.contains_key(&session)
    }

    fn claim(&mut self, now: Time, batch: &Batch, claim: &Arc<Claim>) -> Standing {
        let session = batch.session;
        if !self.has_session(session) {
            return Standing::NoSession;
        } else if now < self.grants_from {
            return Standing::Failed("it was promoted a moment ago".into());
        } else if self.data.row(session, claim).is_none() {
            let (is_granted, is_strictest) = self.data.prospects(claim);
            let queue = self.data.queues.entry(claim.key.clone()).or_default();
            if !is_granted && !claim.wait {
                return Standing::Busy(queue[0].claim.holder.clone());
            } else if !is_granted && !self.has_sessions {
                if !is_strictest {
                    return Standing::Waits(0);
                }
                queue.retain(|row| row.token.is_some());
            }
            queue.push(Row { session, claim: claim.clone(), token: None, expires: Time::NEVER });
            self.settle(now);
        }
        let row = self.data.row(session, claim).expect("it has its place");
        if !self.has_sessions {
            row.expires = now + batch.lease;
        }
        row.token.map_or(Standing::Waits(0), Standing::Holds)
    }

    /// Returns the answer, unless the call lasts.
    pub(super) fn serve(
        &mut self,
        now: Time,
        call: StoreCall,
        caller: Option<Caller>,
    ) -> Option<StoreAnswer> {
        Some(match call {
            StoreCall::Open(session, lease) => {
                if self.has_sessions {
                    self.data.sessions.insert(session, now + lease);
                }
                StoreAnswer::Opened(lease)
            }
            StoreCall::Renew(renewal) if !self.has_session(renewal.session) => {
                StoreAnswer::Renewed(None)
            }
            StoreCall::Renew(renewal) => {
                let (session, expires, mut gone) =
                    (renewal.session, now + renewal.lease, Vec::new());
                self.data.sessions.entry(session).and_modify(|own| *own = expires);
                for claim in &renewal.held {
                    match self.data.row(session, claim).filter(|row| row.token.is_some()) {
                        Some(row) if !self.has_sessions => row.expires = expires,
                        Some(_) => {}
                        None => gone.push(claim.number),
                    }
                }
                self.data.remove(|row| row.session == session && !renewal.wants(row.claim.number));
                StoreAnswer::Renewed(Some(gone))
            }
            StoreCall::Update(batch) => {
                self.token = self.token.max(batch.floor);
                self.data.release(batch.session, &batch.releases);
                self.settle(now);
                let released = batch.releases.iter().map(|_| Standing::Released);
                let claimed = batch.claims.iter().map(|claim| self.claim(now, &batch, claim));
                StoreAnswer::Updated(released.chain(claimed).collect())
            }
            StoreCall::Wait(session, claim, _) => {
                self.waits.insert(caller?, (session, claim));
                return None;
            }
            StoreCall::Watch(prefix) => {
                self.watches.insert(caller?, Watch { prefix, shown: None, arrives: now });
                return None;
            }
            StoreCall::Close(session, claims) => {
                match self.has_sessions {
                    true => self.data.end_session(session),
                    false => self.data.release(session, &claims),
                }
                StoreAnswer::Closed
            }
        })
    }

    pub(super) fn cancel(&mut self, caller: Caller) {
        self.waits.remove(&caller);
        self.watches.remove(&caller);
    }
}
