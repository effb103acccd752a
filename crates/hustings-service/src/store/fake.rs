//! A store in memory, for a [`Cluster`](crate::Cluster). It runs on tokio's clock.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hustings_proto::{
    Batch, Claim, Key, KeyInfo, Limit, Name, Renewal, SessionId, Settings, Standing, StoreKind,
    WatchUpdate,
};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::seam::{Failure, Store};
use super::task::{Started, start};

/// The store of one cluster, or one node's connection to it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fake {
    table: watch::Sender<Table>,
    pub(crate) faults: watch::Sender<Faults>,
    node: Name,
}

#[derive(Debug, Default)]
pub(crate) struct Faults {
    /// While it is down it refuses every call, and sessions run out as ever.
    pub(crate) is_down: bool,
    pub(crate) cut_off: BTreeSet<Name>,
    /// How long each answer takes.
    pub(crate) delay: Duration,
}

#[derive(Debug, Default)]
struct Table {
    /// When each ends.
    sessions: BTreeMap<SessionId, Instant>,
    /// None is empty, and those at the front hold its key, as far as their limits allow.
    queues: BTreeMap<Key, Vec<Entry>>,
    last_token: u64,
    /// Whether a queue has changed since waiters and watches were last woken.
    is_changed: bool,
}

#[derive(Debug)]
struct Entry {
    /// The session, and the number of its claim.
    id: (SessionId, u64),
    limit: Limit,
    info: KeyInfo,
}

fn limits(queue: &[Entry]) -> impl Iterator<Item = Limit> {
    queue.iter().map(|entry| entry.limit)
}

impl Fake {
    pub(crate) const KIND: StoreKind = StoreKind {
        name: "the fake store",
        max_claims: 10_000,
        max_holders: 10_000,
        max_steps: 64,
        may_have_namesakes: false,
    };

    pub(crate) fn start(&self, settings: &Settings) -> Started {
        start::<Self>(Self { node: settings.me.name.clone(), ..self.clone() }, settings)
    }

    fn reach(&self) -> Result<(), Failure> {
        match &*self.faults.borrow() {
            faults if faults.is_down => Err(Failure::broken("it is down")),
            faults if faults.cut_off.contains(&self.node) => {
                Err(Failure::broken("this node is cut off from it"))
            }
            _ => Ok(()),
        }
    }

    /// Like [`call`](Self::call), with the delay of an answer.
    async fn ask<T>(&self, act: impl FnOnce(&mut Table) -> T) -> Result<T, Failure> {
        let (answer, delay) = (self.call(act)?, self.faults.borrow().delay);
        if !delay.is_zero() {
            sleep(delay).await;
        }
        Ok(answer)
    }

    /// Ends the sessions that have run out, and lets `act` at the table. Waiters and watches wake
    /// if a queue has changed.
    fn call<T>(&self, act: impl FnOnce(&mut Table) -> T) -> Result<T, Failure> {
        self.reach()?;
        let mut answer = None;
        self.table.send_if_modified(|table| {
            let (now, sessions) = (Instant::now(), table.sessions.len());
            table.sessions.retain(|_, ends| *ends > now);
            if table.sessions.len() < sessions {
                table.retain(|_| true);
            }
            answer = Some(act(table));
            std::mem::take(&mut table.is_changed)
        });
        Ok(answer.expect("the closure has run"))
    }

    /// Waits until `look` finds something, and has it look whenever a queue may have changed.
    async fn until<T>(&self, mut look: impl FnMut(&mut Table) -> Option<T>) -> Result<T, Failure> {
        let mut changes = self.table.subscribe();
        loop {
            let first_end = |table: &Table| table.sessions.values().min().copied();
            match self.call(|table| (look(table), first_end(table)))? {
                (Some(found), _) => return Ok(found),
                (None, Some(end)) => _ = timeout_at(end, changes.changed()).await,
                (None, None) => _ = changes.changed().await,
            }
        }
    }
}

impl Table {
    /// Keeps the entries whose session lasts, and whose id `is_wanted`.
    fn retain(&mut self, is_wanted: impl Fn((SessionId, u64)) -> bool) {
        self.queues.retain(|_, queue| {
            let is_gone = |entry: &mut Entry| {
                !self.sessions.contains_key(&entry.id.0) || !is_wanted(entry.id)
            };
            self.is_changed |= queue.extract_if(.., is_gone).count() > 0;
            !queue.is_empty()
        });
    }

    /// What has become of `claim`, if it is in its queue.
    fn standing(&self, session: SessionId, claim: &Claim) -> Option<Standing> {
        let queue = self.queues.get(&claim.key)?;
        let at = queue.iter().position(|entry| entry.id == (session, claim.number))?;
        let holds = claim.limit.is_granted_behind(limits(&queue[..at]));
        Some(if holds { Standing::Holds(queue[at].info.token) } else { Standing::Waits(0) })
    }

    fn claim(&mut self, batch: &Batch, claim: &Claim) -> Standing {
        if !self.sessions.contains_key(&batch.session) {
            return Standing::NoSession;
        } else if let Some(standing) = self.standing(batch.session, claim) {
            return standing;
        }
        let queue = self.queues.entry(claim.key.clone()).or_default();
        let holds = claim.limit.is_granted_behind(limits(queue));
        if !holds && !claim.wait {
            return Standing::Busy(queue[0].info.holder.clone());
        }
        (self.last_token, self.is_changed) = (self.last_token.max(batch.floor) + 1, true);
        let (holder, token, value) = (claim.holder.clone(), self.last_token, claim.value.clone());
        let info = KeyInfo { holder, token, value, waiters: 0 };
        queue.push(Entry { id: (batch.session, claim.number), limit: claim.limit, info });
        if holds { Standing::Holds(token) } else { Standing::Waits(0) }
    }

    fn release(&mut self, session: SessionId, claim: &Claim) {
        if let Some(queue) = self.queues.get_mut(&claim.key) {
            self.is_changed = true;
            queue.retain(|entry| entry.id != (session, claim.number));
            if queue.is_empty() {
                self.queues.remove(&claim.key);
            }
        }
    }
}

impl Store for Fake {
    type Target = Self;

    const KIND: StoreKind = Self::KIND;

    async fn connect(target: &Self) -> Result<Self, Failure> {
        target.ask(|_| target.clone()).await.map_err(|failure| failure.at(target.address()))
    }

    fn address(&self) -> &str {
        Self::KIND.name
    }

    async fn maintain(&self) -> Result<Infallible, Failure> {
        let mut faults = self.faults.subscribe();
        loop {
            self.reach()?;
            let _ = faults.changed().await;
        }
    }

    async fn ping(&self) -> Result<(), Failure> {
        self.ask(|_| ()).await
    }

    async fn open(&self, session: SessionId, lease: Duration) -> Result<Duration, Failure> {
        self.ask(|table| table.sessions.insert(session, Instant::now() + lease))
            .await
            .map(|_| lease)
    }

    async fn renew(&self, renewal: &Renewal) -> Result<Option<Vec<u64>>, Failure> {
        let renew = |table: &mut Table| {
            *table.sessions.get_mut(&renewal.session)? = Instant::now() + renewal.lease;
            table.retain(|(session, number)| session != renewal.session || renewal.wants(number));
            Some(Vec::new())
        };
        self.ask(renew).await
    }

    async fn close(&self, session: SessionId, _: &[Arc<Claim>]) -> Result<(), Failure> {
        let close = |table: &mut Table| {
            table.sessions.remove(&session);
            table.retain(|_| true);
        };
        self.ask(close).await
    }

    async fn update(&self, batch: &Batch) -> Result<Vec<Standing>, Failure> {
        let update = |table: &mut Table| {
            batch.releases.iter().for_each(|claim| table.release(batch.session, claim));
            let released = batch.releases.iter().map(|_| Standing::Released);
            released.chain(batch.claims.iter().map(|claim| table.claim(batch, claim))).collect()
        };
        self.ask(update).await
    }

    async fn wait(
        &self,
        session: SessionId,
        claim: &Claim,
        _: u64,
    ) -> Result<Option<u64>, Failure> {
        let waits =
            |table: &Table| matches!(table.standing(session, claim), Some(Standing::Waits(_)));
        self.until(|table| (!waits(table)).then_some(None)).await
    }

    async fn watch(
        &self,
        prefix: &str,
        tell: &mut (dyn FnMut(WatchUpdate) + Send),
    ) -> Result<Infallible, Failure> {
        self.until(|table| {
            tell(WatchUpdate::Reset);
            let queues = table.queues.range(Key::from(prefix)..);
            for (key, queue) in queues.take_while(|(key, _)| key.starts_with(prefix)) {
                let (holders, waiters) = queue.split_at(Limit::granted(limits(queue)));
                let info =
                    |entry: &Entry| KeyInfo { waiters: waiters.len() as u32, ..entry.info.clone() };
                tell(WatchUpdate::Key(key.clone(), holders.iter().map(info).collect()));
            }
            tell(WatchUpdate::UpToDate);
            None
        })
        .await
    }
}
