//! A store in memory, for a [`Cluster`](crate::Cluster). It runs on tokio's clock.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use hustings_proto::{Key, KeyInfo, Settings, WatchUpdate};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::seam::{Claim, Failure, SessionId, Standing, Store};
use super::task::{Started, start};
use crate::io::Clock;

/// The store of one cluster.
#[derive(Clone, Debug, Default)]
pub(crate) struct Fake {
    table: watch::Sender<Table>,
    is_down: watch::Sender<bool>,
}

#[derive(Debug, Default)]
struct Table {
    /// When each ends.
    sessions: BTreeMap<SessionId, Instant>,
    /// None is empty, and the first of each holds its key.
    queues: BTreeMap<Key, Vec<Entry>>,
    last_token: u64,
}

#[derive(Debug)]
struct Entry {
    /// The session, and the number of its claim.
    id: (SessionId, u64),
    info: KeyInfo,
}

impl Fake {
    pub(crate) fn start(&self, settings: &Settings, clock: Arc<dyn Clock>) -> Started {
        start::<Self>(self.clone(), settings, clock)
    }

    /// While it is down it refuses every call, and sessions run out as ever.
    pub(crate) fn set_down(&self, is_down: bool) {
        self.is_down.send_replace(is_down);
    }

    /// Ends the sessions that have run out, and lets `act` at the table. Waiters and watches wake
    /// if a queue has changed.
    fn call<T>(&self, act: impl FnOnce(&mut Table) -> T) -> Result<T, Failure> {
        let mut result = Err(Failure::broken("it is down"));
        if !*self.is_down.borrow() {
            self.table.send_if_modified(|table| {
                let before = table.version();
                let (now, sessions) = (Instant::now(), table.sessions.len());
                table.sessions.retain(|_, ends| *ends > now);
                if table.sessions.len() < sessions {
                    table.drop_orphans();
                }
                result = Ok(act(table));
                table.version() != before
            });
        }
        result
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
    /// An entry comes only with a new token, so this differs after any change to a queue.
    fn version(&self) -> (u64, usize) {
        (self.last_token, self.queues.values().map(Vec::len).sum())
    }

    fn drop_orphans(&mut self) {
        self.queues.retain(|_, queue| {
            queue.retain(|entry| self.sessions.contains_key(&entry.id.0));
            !queue.is_empty()
        });
    }

    fn position(&self, session: SessionId, claim: &Claim) -> Option<usize> {
        self.queues.get(&claim.key)?.iter().position(|entry| entry.id == (session, claim.number))
    }
}

impl Store for Fake {
    type Target = Self;
    type Place = ();

    const NAME: &str = "the fake store";
    const MAX_CLAIMS: usize = 10_000;
    const MAX_IN_FLIGHT: usize = 1;
    const MAY_HAVE_NAMESAKES: bool = false;

    async fn connect(target: &Self) -> Result<Self, Failure> {
        target.call(|_| target.clone()).map_err(|failure| failure.at(Self::NAME))
    }

    fn address(&self) -> &str {
        Self::NAME
    }

    async fn maintain(&self) -> Result<Infallible, Failure> {
        let _ = self.is_down.subscribe().wait_for(|&is_down| is_down).await;
        Err(Failure::broken("it is down"))
    }

    async fn ping(&self) -> Result<(), Failure> {
        self.call(|_| ())
    }

    async fn open(&self, session: SessionId, lease: Duration) -> Result<Duration, Failure> {
        self.call(|table| table.sessions.insert(session, Instant::now() + lease)).map(|_| lease)
    }

    async fn renew(
        &self,
        session: SessionId,
        lease: Duration,
        _: &[Arc<Claim>],
    ) -> Result<Option<Vec<u64>>, Failure> {
        self.call(|table| {
            *table.sessions.get_mut(&session)? = Instant::now() + lease;
            Some(Vec::new())
        })
    }

    async fn close(&self, session: SessionId) -> Result<(), Failure> {
        self.call(|table| {
            table.sessions.remove(&session);
            table.drop_orphans();
        })
    }

    async fn claim(
        &self,
        session: SessionId,
        _: Duration,
        claim: &Claim,
        floor: u64,
    ) -> Result<Standing<()>, Failure> {
        self.call(|table| {
            if !table.sessions.contains_key(&session) {
                return Standing::NoSession;
            }
            let (id, is_new) = ((session, claim.number), table.position(session, claim).is_none());
            let queue = table.queues.entry(claim.key.clone()).or_default();
            if is_new && (claim.wait || queue.is_empty()) {
                table.last_token = table.last_token.max(floor) + 1;
                let (holder, value) = (claim.holder.clone(), claim.value.clone());
                let info = KeyInfo { holder, token: table.last_token, value, waiters: 0 };
                queue.push(Entry { id, info });
            }
            match &queue[0] {
                first if first.id == id => Standing::Holds(first.info.token),
                _ if claim.wait => Standing::Waits(()),
                first => Standing::Busy(first.info.holder.clone()),
            }
        })
    }

    async fn wait(
        &self,
        session: SessionId,
        claim: &Claim,
        (): (),
    ) -> Result<Option<u64>, Failure> {
        self.until(|table| table.position(session, claim).is_none_or(|at| at == 0).then_some(None))
            .await
    }

    async fn release(&self, session: SessionId, claim: &Claim) -> Result<(), Failure> {
        self.call(|table| {
            if let Some(queue) = table.queues.get_mut(&claim.key) {
                queue.retain(|entry| entry.id != (session, claim.number));
                if queue.is_empty() {
                    table.queues.remove(&claim.key);
                }
            }
        })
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
                let info = KeyInfo { waiters: queue.len() as u32 - 1, ..queue[0].info.clone() };
                tell(WatchUpdate::Key(key.clone(), Some(info)));
            }
            tell(WatchUpdate::UpToDate);
            None
        })
        .await
    }
}
